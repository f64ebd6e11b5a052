-- By how much does each run differ from the first, over the tests that both ran? Pairing by test removes the
-- differences between tests. A test's pass rate is the share of its trials that passed. The share of tests that pass
-- every trial is given only where each has equally many on both sides, and some have several.
-- One row per later run, grader and measure. Tokens and cost are per trial, and the interval is Student's 95%.
-- Columns: side, grader, measure, tests, first, this, difference, low, high, first_trials, trials.
WITH measures AS (
    UNPIVOT (
        SELECT
            side, test_id, grader, trials, 1 - failed_trials / nullif(trials, 0) AS pass_rate,
            CASE WHEN trials > 0 THEN CAST(failed_trials = 0 AS DOUBLE) END AS all_pass_rate,
            score, CAST(tokens AS DOUBLE) AS tokens, cost
        FROM sides
        WHERE status <> 'skipped'
    ) ON pass_rate, all_pass_rate, score, tokens, cost INTO NAME measure VALUE value
),
paired AS (
    SELECT
        z.side, grader, measure,
        sum(a.trials) AS first_trials,
        sum(z.trials) AS trials,
        count(*) AS tests,
        avg(a.value) AS first,
        avg(z.value) AS this,
        -- The Cornish-Fisher series for the quantile of t, which is too low under three degrees of freedom.
        coalesce(
            [12.706, 4.303][tests - 1], 1.96 + 2.372 / (tests - 1) + 2.82 / pow(tests - 1, 2) + 3.2 / pow(tests - 1, 3)
        ) * stddev_samp(z.value - a.value) / sqrt(tests) AS margin
    FROM measures AS a
    JOIN measures AS z USING (test_id, grader, measure)
    WHERE a.side = 1 AND z.side > 1
    GROUP BY z.side, grader, measure
    HAVING measure <> 'all_pass_rate' OR (bool_and(a.trials = z.trials) AND max(a.trials) > 1)
)
SELECT
    side, grader, measure, tests, round(first, 9) AS first, round(this, 9) AS this, round(this - first, 9) AS difference,
    round(this - first - margin, 9) AS low, round(this - first + margin, 9) AS high, first_trials, trials
FROM paired
ORDER BY side, grader, list_position(['pass_rate', 'score', 'tokens', 'cost', 'all_pass_rate'], measure)
