-- In which runs did each test flake?
-- One row per run and test.
-- Columns: series, test_key, slot, run_key, counts_now (the test is flaky now, and this is in its current period).
WITH flaking AS (
    SELECT s.series, s.test_key, CAST(unnest(generate_series(s.first_slot, s.last_slot)) AS INTEGER) AS slot
    FROM counted_spans AS s
    JOIN episodes AS e
        ON e.series = s.series AND e.test_key = s.test_key AND s.first_slot BETWEEN e.first_slot AND e.last_slot
    WHERE NOT e.is_break AND s.runs > 0
)
SELECT f.series, f.test_key, slot, run_key, r.flaky AND slot >= r.since_slot AS counts_now
FROM flaking AS f
JOIN timeline USING (slot)
JOIN flake_records AS r ON r.series = f.series AND r.test_key = f.test_key
WHERE NOT incident
