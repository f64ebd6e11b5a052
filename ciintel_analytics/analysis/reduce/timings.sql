-- How long did each test take, where it passed and really ran?
-- One row per such result. It is as big as the history, so it stays where the big tables are.
-- Columns: series, test_key, slot, log_ms.
SELECT l.series, coalesce(a.test_key, r.test_key) AS test_key, l.slot, ln(r.duration_ms) AS log_ms
FROM result_facts AS r
JOIN line AS l ON l.run_key = r.run_key
LEFT JOIN aliases AS a ON a.own_key = r.test_key
WHERE r.duration_ms > 0 AND r.status = 'passed' AND NOT r.cached
