-- What did failed attempts say?
-- One row per message and test.
-- Columns: message, test_key, failures, first_order, last_order.
SELECT
    a.message, a.test_key,
    count(*) AS failures, min(r.run_order) AS first_order, max(r.run_order) AS last_order
FROM attempt_records AS a
JOIN wanted_runs AS r ON r.run_key = a.run_key
WHERE (a.status = 'failed' OR a.status = 'error') AND (a.message IS NOT NULL OR a.verdict IS NOT NULL)
GROUP BY a.message, a.test_key
