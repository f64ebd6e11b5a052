-- Which stored runs hold a file of `digests`? Only those named by their content, unless `$any_name`.
-- One row per run, newest first.
-- Columns: suite, variant, run_id, commit_sha, run, started_at_us, digests (of all its files).
SELECT suite, variant, run_id, commit_sha, run, epoch_us(started_at) AS started_at_us, list(DISTINCT digest) AS digests
FROM run_facts
JOIN parts USING (run_key)
WHERE run_key IN (SELECT run_key FROM parts SEMI JOIN digests USING (digest))
    AND ($any_name OR regexp_matches(run, '^[0-9a-f]{12}$|@[0-9a-f]{8}$'))
GROUP BY ALL
ORDER BY started_at_us DESC, max(run_key) DESC
