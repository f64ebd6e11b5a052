-- How much slower than usual was each run's machine? The median over the pacers, where four or more ran.
-- One row per run.
-- Columns: slot, log_factor.
SELECT t.slot, CASE WHEN count(*) >= 4 THEN median(t.log_ms - p.mean_log_ms) ELSE 0 END AS log_factor
FROM timings AS t
JOIN pacers AS p ON p.series = t.series AND p.test_key = t.test_key
GROUP BY t.slot
