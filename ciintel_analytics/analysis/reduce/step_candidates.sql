-- Roughly where might a test have become slower? Three blocks are compared with the three before them.
-- One row per local peak of that difference.
-- Columns: series, test_key, from_slot and to_slot (where to look), middle and jump (of the two levels).
WITH blocks AS (
    SELECT
        t.series,
        t.test_key,
        k.block_slots,
        CAST(floor(t.slot / k.block_slots) AS INTEGER) AS block,
        sum(t.log_ms - coalesce(s.log_factor, 0)) AS total,
        count(*) AS timings
    FROM timings AS t
    JOIN timed_tests AS k ON k.series = t.series AND k.test_key = t.test_key AND k.max_log_ms >= ln(50)
    LEFT JOIN runner_speeds AS s ON s.slot = t.slot
    GROUP BY 1, 2, 3, 4
),
levels AS (
    SELECT
        series, test_key, block_slots, block,
        sum(total) OVER earlier / sum(timings) OVER earlier AS low,
        sum(total) OVER later / sum(timings) OVER later AS high
    FROM blocks
    WINDOW
        earlier AS (PARTITION BY series, test_key ORDER BY block ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING),
        later AS (PARTITION BY series, test_key ORDER BY block ROWS BETWEEN CURRENT ROW AND 2 FOLLOWING)
),
rises AS (
    SELECT
        *,
        round(high - low, 9) AS jump,
        max(round(high - low, 9)) OVER (
            PARTITION BY series, test_key ORDER BY block RANGE BETWEEN 2 PRECEDING AND 2 FOLLOWING
        ) AS peak
    FROM levels
    WHERE high - low >= ln(1.2) AND exp(high) - exp(low) >= 25
)
SELECT
    series, test_key, (block - 4) * block_slots AS from_slot, (block + 4) * block_slots AS to_slot,
    (low + high) / 2 AS middle, jump
FROM rises
WHERE jump = peak
