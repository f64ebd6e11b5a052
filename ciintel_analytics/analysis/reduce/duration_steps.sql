-- Exactly where is each candidate step, and how large and clear is it? The step stands where the running sum of
-- timings less the middle level is lowest. Timings are clipped first, so that one spike cannot move it.
-- One row per candidate.
-- Columns: series, test_key, fast_slot, slow_slot, runs_before, runs_after; low, high and late (median log_ms
--   before, after, and over the last third after); spread (half the range from the 16th to the 84th percentile).
WITH nearby AS (
    SELECT
        c.series, c.test_key, c.from_slot, t.slot,
        t.log_ms - coalesce(s.log_factor, 0) AS log_ms,
        greatest(least(t.log_ms - coalesce(s.log_factor, 0) - c.middle, c.jump), -c.jump) AS vote
    FROM timings AS t
    JOIN step_candidates AS c
        ON c.series = t.series AND c.test_key = t.test_key AND t.slot BETWEEN c.from_slot AND c.to_slot
    LEFT JOIN runner_speeds AS s ON s.slot = t.slot
),
summed AS (
    SELECT *, round(sum(vote) OVER (PARTITION BY series, test_key, from_slot ORDER BY slot), 9) AS votes
    FROM nearby
),
cut AS (
    SELECT
        *,
        first_value(slot) OVER (PARTITION BY series, test_key, from_slot ORDER BY votes, slot) AS fast_slot,
        max(slot) OVER (PARTITION BY series, test_key, from_slot) AS end_slot
    FROM summed
),
sides AS (
    SELECT
        series, test_key, from_slot, fast_slot, slot > fast_slot AS slow,
        min(slot) AS first_slot,
        count(*) AS runs,
        median(log_ms) AS typical,
        median(CASE WHEN 3 * (end_slot - slot) <= end_slot - fast_slot THEN log_ms END) AS late,
        (percentile_cont(0.84) WITHIN GROUP (ORDER BY log_ms)
            - percentile_cont(0.16) WITHIN GROUP (ORDER BY log_ms)) / 2 AS spread
    FROM cut
    GROUP BY 1, 2, 3, 4, 5
)
SELECT
    a.series, a.test_key, a.fast_slot, z.first_slot AS slow_slot, a.runs AS runs_before, z.runs AS runs_after,
    a.typical AS low, z.typical AS high, z.late, (a.spread * a.runs + z.spread * z.runs) / (a.runs + z.runs) AS spread
FROM sides AS a
JOIN sides AS z ON z.series = a.series AND z.test_key = a.test_key AND z.from_slot = a.from_slot
WHERE z.slow AND NOT a.slow
