-- How much time went into the failed attempts of flakes?
-- One row per run in which a test flaked.
-- Columns: run_key, lost_ms.
SELECT a.run_key, round(sum(a.duration_ms), 3) AS lost_ms
FROM attempt_records AS a
JOIN flake_runs AS f ON f.run_key = a.run_key AND f.own_key = a.test_key
WHERE a.status = 'failed' OR a.status = 'error'
GROUP BY a.run_key
