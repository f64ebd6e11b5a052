-- How many attempts did each of those failures have, where it had several?
-- One row per run and test.
-- Columns: run_key, own_key, attempts, failed_attempts.
SELECT a.run_key, a.test_key AS own_key, count(*) AS attempts, count(CASE WHEN status <> 'passed' THEN 1 END) AS failed_attempts
FROM attempt_facts AS a
JOIN (SELECT DISTINCT run_key, own_key FROM event_runs) AS e ON e.run_key = a.run_key AND e.own_key = a.test_key
WHERE status <> 'skipped'
GROUP BY a.run_key, a.test_key
