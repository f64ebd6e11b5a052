-- How did each of `$test_ids` fare in the witnesses that ran the commit `$commit`?
-- One row per variant and test.
-- Columns: variant, test_id, passed_in (a run, if any), failed_elsewhere (the attempts of runs that never passed it).
SELECT
    variant, test_id,
    min(run) FILTER (passed) AS passed_in,
    CAST(sum(attempts) FILTER (NOT passed) AS INTEGER) AS failed_elsewhere
FROM commit_results
JOIN run_facts USING (run_key)
JOIN test_facts USING (test_key)
WHERE test_id IN (SELECT unnest(CAST($test_ids AS VARCHAR[])))
GROUP BY ALL
