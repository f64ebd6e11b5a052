-- What did each grader make of each test in the wanted runs? The build's last attempt that was graded counts.
-- One row per run, test and grader.
-- Columns: run_key, test_key, grader, score, trials (on which it said pass or fail), passed_trials.
WITH latest AS (
    SELECT run_key, g.*
    FROM grade_facts AS g
    JOIN parts USING (part_key)
    SEMI JOIN wanted_runs USING (run_key)
    QUALIFY build_attempt = max(build_attempt) OVER (PARTITION BY run_key, test_key)
)
SELECT
    run_key, test_key, grader, round(avg(score), 12) AS score, count(passed) AS trials,
    count(*) FILTER (passed) AS passed_trials
FROM latest
GROUP BY ALL
