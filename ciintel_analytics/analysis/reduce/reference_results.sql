-- What did the reference runs hold?
-- One row per result.
-- Columns: series, test_key, status, golden.
SELECT f.series, coalesce(a.test_key, r.test_key) AS test_key, CAST(status AS VARCHAR) AS status, golden
FROM result_facts AS r
JOIN reference_runs AS f ON f.run_key = r.run_key
LEFT JOIN aliases AS a ON a.own_key = r.test_key
