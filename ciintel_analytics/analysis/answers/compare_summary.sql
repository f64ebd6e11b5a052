-- By how much does each run differ from the first, over the tests that both ran? Pairing by test removes the
-- differences between tests. With trials, a test's pass rate is the share of its trials that passed.
-- One row per later run and measure. Tokens are per test, and the interval is Student's 95%.
-- Columns: side, measure, tests, first, this, difference, low, high.
WITH measures AS (
    UNPIVOT (
        SELECT side, test_id, 1 - failed_trials / trials AS pass_rate, score, CAST(tokens AS DOUBLE) AS tokens
        FROM sides
        WHERE status <> 'skipped'
    ) ON pass_rate, score, tokens INTO NAME measure VALUE value
),
paired AS (
    SELECT
        z.side, measure,
        count(*) AS tests,
        avg(a.value) AS first,
        avg(z.value) AS this,
        -- The Cornish-Fisher series for the quantile of t, which is too low under three degrees of freedom.
        coalesce(
            [12.706, 4.303][tests - 1], 1.96 + 2.372 / (tests - 1) + 2.82 / pow(tests - 1, 2) + 3.2 / pow(tests - 1, 3)
        ) * stddev_samp(z.value - a.value) / sqrt(tests) AS margin
    FROM measures AS a
    JOIN measures AS z USING (test_id, measure)
    WHERE a.side = 1 AND z.side > 1
    GROUP BY z.side, measure
)
SELECT
    side, measure, tests, round(first, 9) AS first, round(this, 9) AS this, round(this - first, 9) AS difference,
    round(this - first - margin, 9) AS low, round(this - first + margin, 9) AS high
FROM paired
ORDER BY side, measure
