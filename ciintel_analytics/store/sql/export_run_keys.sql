-- Which of an export's runs are scattered over several files? Late shards, re-runs and repeated exports do that.
-- One row per run.
-- Columns: run_key, run_id, scattered.
SELECT run_key, run_id, count(DISTINCT (results_file, attempts_file)) > 1 AS scattered
FROM exported_parts
JOIN run_facts USING (run_id)
GROUP BY ALL
