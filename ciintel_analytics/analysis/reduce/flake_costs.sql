-- What did the flakes of each test that is flaky now cost, and what did the last one say?
-- One row per series and test.
-- Columns: series, test_key, lost_ms (the time of the failed attempts), message.
SELECT
    f.series,
    f.test_key,
    round(sum(a.duration_ms), 3) AS lost_ms,
    substring(max(lpad(CAST(f.slot AS VARCHAR), 10, '0') || a.message), 11) AS message
FROM attempt_records AS a
JOIN flake_runs AS f ON f.run_key = a.run_key AND f.own_key = a.test_key
WHERE f.counts_now AND (a.status = 'failed' OR a.status = 'error')
GROUP BY f.series, f.test_key
