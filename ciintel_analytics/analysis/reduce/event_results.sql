-- What did each of those failures say?
-- One row per run and test that has a message.
-- Columns: run_key, own_key, message.
SELECT r.run_key, r.test_key AS own_key, r.message
FROM result_facts AS r
JOIN (SELECT DISTINCT run_key, own_key FROM event_runs) AS e ON e.run_key = r.run_key AND e.own_key = r.test_key
WHERE r.message IS NOT NULL
