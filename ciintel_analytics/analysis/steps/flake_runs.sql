-- In which runs did each test flake? A witness is not on the line, and has the slot at which it stands.
-- One row per run and test.
-- Columns: series, test_key, own_key, slot, run_key, witness, onset (its streak's first slot, or its own if its
--   attempts were mixed), proven (the test also passed on that commit), counts_now (the test is flaky now, and this is
--   in its current period).
WITH flaking AS (
    SELECT
        s.series, s.test_key, own_key, CASE WHEN NOT e.mixed THEN e.first_slot END AS onset, e.mixed OR e.disagrees AS proven,
        CAST(unnest(generate_series(s.first_slot, s.last_slot)) AS INTEGER) AS slot
    FROM counted_spans AS s
    JOIN episodes AS e
        ON e.series = s.series AND e.test_key = s.test_key AND s.first_slot BETWEEN e.first_slot AND e.last_slot
    WHERE NOT e.is_break AND s.runs > 0
),
everywhere AS (
    SELECT f.series, test_key, own_key, slot, run_key, false AS witness, coalesce(onset, slot) AS onset, proven
    FROM flaking AS f
    JOIN timeline USING (slot)
    WHERE NOT incident
    UNION ALL
    SELECT series, test_key, own_key, slot, run_key, true, slot, true FROM witnessed WHERE witness
)
SELECT e.*, r.flaky AND slot >= coalesce(r.from_slot, 0) AS counts_now
FROM everywhere AS e
JOIN flake_records AS r USING (series, test_key)
