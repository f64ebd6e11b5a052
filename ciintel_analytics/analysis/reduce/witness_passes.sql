-- In how many witnesses did each test that they show to be flaky end up passing?
-- One row per series, test and slot.
-- Columns: series, test_key, slot, runs.
WITH wanted AS (
    SELECT DISTINCT
        series, test_key, CAST(floor(own_key / 60) AS INTEGER) AS word, CAST(1 AS BIGINT) << (own_key % 60) AS mask
    FROM witnessed
    WHERE witness
)
SELECT t.series, t.test_key, r.slot, count(*) AS runs
FROM outcome_words AS w
JOIN witness_runs AS r ON r.run_key = w.run_key
JOIN wanted AS t ON t.series = r.series AND t.word = w.word AND (w.passes & t.mask) <> 0 AND (w.red & t.mask) = 0
GROUP BY t.series, t.test_key, r.slot
