-- Which of `$test_ids` passed in a witness that ran the commit `$commit`?
-- One row per variant and test.
-- Columns: variant, test_id, run.
SELECT variant, test_id, min(run) AS run
FROM commit_passes
JOIN run_facts USING (run_key)
JOIN test_facts USING (test_key)
WHERE test_id IN (SELECT unnest(CAST($test_ids AS VARCHAR[])))
GROUP BY ALL
