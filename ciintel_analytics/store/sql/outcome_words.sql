-- Which tests passed and which failed in each run, as bitmaps? Comparing two runs then takes a few operations
-- for every 60 tests, whatever order the runs are later found to have.
-- One row per run and word. Test k is bit k % 60 of word k / 60. Skipped and absent tests have no bit set.
-- Columns: run_key, word; passes and failures (some attempt did), red (the result failed), repeated (it failed
--   in every one of several attempts), replayed (from a cache).
WITH bits AS (
    SELECT
        run_key,
        CAST(floor(test_key / 60) AS INTEGER) AS word,
        CAST(1 AS BIGINT) << (test_key % 60) AS mask,
        status <> 'passed' AS red,
        flaky,
        attempts,
        cached
    FROM result_facts
    WHERE status <> 'skipped' AND run_key IN (SELECT run_key FROM wanted_runs)
)
SELECT
    run_key,
    word,
    bit_or(CASE WHEN flaky OR NOT red THEN mask ELSE 0 END) AS passes,
    bit_or(CASE WHEN flaky OR red THEN mask ELSE 0 END) AS failures,
    bit_or(CASE WHEN red THEN mask ELSE 0 END) AS red,
    bit_or(CASE WHEN red AND attempts > 1 AND NOT flaky THEN mask ELSE 0 END) AS repeated,
    bit_or(CASE WHEN cached THEN mask ELSE 0 END) AS replayed
FROM bits
GROUP BY run_key, word
