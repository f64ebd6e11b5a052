-- What do several runs of one side add up to? `pooled` holds their results. Means are over all the trials.
-- One row per test and grader.
-- Columns: test_id, grader, classname, name, golden, status (the worst), duration_ms, score, tokens, cost, trials,
--   failed_trials.
SELECT
    test_id, grader, min(classname) AS classname, min(name) AS name, bool_or(golden) AS golden,
    arg_max(status, list_position(['skipped', 'scored', 'passed', 'failed', 'error'], status)) AS status,
    round(weighted_avg(duration_ms, trials), 3) AS duration_ms,
    round(weighted_avg(score, greatest(trials, 1)), 12) AS score,
    round(weighted_avg(tokens, trials), 6) AS tokens,
    round(weighted_avg(cost, trials), 12) AS cost,
    coalesce(sum(trials) FILTER (status <> 'skipped'), 0) AS trials,
    sum(failed_trials) AS failed_trials
FROM pooled
GROUP BY test_id, grader
