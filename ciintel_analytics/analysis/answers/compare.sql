-- How do these runs differ, test by test? `sides` holds their results, numbered from 1, and the change is from
-- the first to the last. A score has dropped where it fell by more than 0.05. Tokens and cost are per trial.
-- One row per test, or per test and grader, the worst changes first. The lists hold a value for each run.
-- Columns: classname, name, grader, change, statuses, scores, durations_ms, score_change, duration_change_ms,
--   tokens_change, golden, test_id, pass_rates, trial_counts, cost_change.
WITH names AS (
    SELECT test_id, grader, min(classname) AS classname, min(name) AS name, bool_or(golden) AS golden
    FROM sides
    GROUP BY ALL
),
listed AS (
    SELECT
        test_id, grader,
        list(status ORDER BY side) AS statuses,
        list(score ORDER BY side) AS scores,
        list(duration_ms ORDER BY side) AS durations_ms,
        list(tokens ORDER BY side) AS tokens,
        list(cost ORDER BY side) AS costs,
        list(CASE WHEN status <> 'skipped' THEN trials END ORDER BY side) AS trial_counts,
        list(CASE WHEN status <> 'skipped' THEN (trials - failed_trials) / nullif(trials, 0) END ORDER BY side) AS pass_rates
    FROM names
    CROSS JOIN range(1, $count + 1) AS numbers (side)
    LEFT JOIN sides USING (side, test_id, grader)
    GROUP BY ALL
),
judged AS (
    SELECT
        *,
        round(scores[-1] - scores[1], 9) AS score_change,
        CASE
            WHEN statuses[-1] IS NULL THEN 'removed'
            WHEN statuses[1] IS NULL THEN 'new'
            WHEN statuses[-1] IN ('failed', 'error') AND statuses[1] IN ('passed', 'skipped') THEN 'newly failing'
            WHEN statuses[-1] = 'passed' AND statuses[1] IN ('failed', 'error') THEN 'fixed'
            WHEN statuses[-1] = 'skipped' AND statuses[1] <> 'skipped' THEN 'newly skipped'
            WHEN pass_rates[-1] < pass_rates[1] THEN 'passes less'
            WHEN pass_rates[-1] > pass_rates[1] THEN 'passes more'
            WHEN score_change < -0.05 THEN 'score drop'
            WHEN list_unique(statuses) > 1 OR list_count(statuses) < $count THEN 'varies'
            ELSE 'same'
        END AS change
    FROM listed
)
SELECT
    classname, name, grader, change, statuses, scores, durations_ms, score_change,
    round(durations_ms[-1] - durations_ms[1], 3) AS duration_change_ms,
    CAST(tokens[-1] - tokens[1] AS BIGINT) AS tokens_change,
    golden, test_id, pass_rates, trial_counts,
    round(costs[-1] - costs[1], 12) AS cost_change
FROM judged
JOIN names USING (test_id, grader)
ORDER BY
    list_position(
        ['newly failing', 'passes less', 'score drop', 'removed', 'newly skipped', 'fixed', 'passes more', 'new', 'varies'],
        change
    ) NULLS LAST,
    pass_rates[-1] - pass_rates[1], classname, name, test_id, grader
