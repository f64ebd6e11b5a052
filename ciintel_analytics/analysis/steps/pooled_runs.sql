-- Which runs count as repeats of one another? Those on the newest commit, or all since `$since`, that were graded as the
-- newest was. Runs with no commit count as being on the same one.
-- One row per run.
-- Columns: run_key, series.
SELECT run_key, series
FROM line
LEFT JOIN (SELECT run_key, min(value) AS grading FROM metadata_facts WHERE key = 'grading' GROUP BY ALL) USING (run_key)
WINDOW newest AS (PARTITION BY series ORDER BY slot DESC)
QUALIFY grading IS NOT DISTINCT FROM first(grading) OVER newest
    AND CASE WHEN $since IS NULL THEN commit_sha IS NOT DISTINCT FROM first(commit_sha) OVER newest ELSE started_at >= $since END
