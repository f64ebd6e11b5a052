-- How do these runs differ, test by test? `sides` holds their results, numbered from 1, and the change is from
-- the first to the last. A score has dropped where it fell by more than 0.05.
-- One row per test, the worst changes first. The lists hold a value for each run.
-- Columns: classname, name, change, statuses, scores, durations_ms, score_change, duration_change_ms,
--   tokens_change, golden, test_id.
WITH names AS (
    SELECT test_id, min(classname) AS classname, min(name) AS name, bool_or(golden) AS golden FROM sides GROUP BY ALL
),
listed AS (
    SELECT
        test_id,
        list(status ORDER BY side) AS statuses,
        list(score ORDER BY side) AS scores,
        list(duration_ms ORDER BY side) AS durations_ms,
        list(tokens ORDER BY side) AS tokens
    FROM names
    CROSS JOIN range(1, $count + 1) AS numbers (side)
    LEFT JOIN sides USING (side, test_id)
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
            WHEN score_change < -0.05 THEN 'score drop'
            WHEN list_unique(statuses) > 1 OR list_count(statuses) < $count THEN 'varies'
            ELSE 'same'
        END AS change
    FROM listed
)
SELECT
    classname, name, change, statuses, scores, durations_ms, score_change,
    round(durations_ms[-1] - durations_ms[1], 3) AS duration_change_ms,
    tokens[-1] - tokens[1] AS tokens_change,
    golden, test_id
FROM judged
JOIN names USING (test_id)
ORDER BY
    list_position(
        ['newly failing', 'score drop', 'removed', 'newly skipped', 'fixed', 'new', 'varies', 'same'], change
    ),
    classname, name, test_id
