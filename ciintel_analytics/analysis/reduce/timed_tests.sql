-- Which tests have enough timings to judge? Each one's history is cut into blocks of 3 to 10 timings.
-- One row per series and test.
-- Columns: series, test_key, mean_log_ms, max_log_ms, block_slots.
SELECT
    series,
    test_key,
    avg(log_ms) AS mean_log_ms,
    max(log_ms) AS max_log_ms,
    CAST(ceil((max(slot) - min(slot) + 1) * least(greatest(floor(count(*) / 12), 3), 10) / count(*)) AS INTEGER)
        AS block_slots
FROM timings
GROUP BY series, test_key
HAVING count(*) >= 8
