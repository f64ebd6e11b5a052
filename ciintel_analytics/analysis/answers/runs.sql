-- What is stored?
-- One row per run, newest first in git order.
-- Columns: run_id, run, suite, variant, commit_sha, branch, started_at, tests, passed, failed, skipped, flaky,
--   pass_rate, score, duration_ms, tokens, run_errors, pull_request, ordered_by, trials, passed_trials,
--   all_pass_rate, cost.
WITH errors AS (
    SELECT run_key, count(*) AS run_errors FROM standing_errors GROUP BY ALL
)
SELECT
    run_id, run, suite, variant, commit_sha, branch, started_at,
    coalesce(tests, 0) AS tests,
    coalesce(passed, 0) AS passed,
    coalesce(failed, 0) AS failed,
    coalesce(skipped, 0) AS skipped,
    coalesce(flaky, 0) AS flaky,
    passed_trials / nullif(trials, 0) AS pass_rate,
    score_sum / nullif(scored, 0) AS score,
    duration_ms, tokens,
    coalesce(run_errors, 0) AS run_errors,
    pull_request, ordered_by,
    coalesce(trials, 0) AS trials,
    coalesce(passed_trials, 0) AS passed_trials,
    passed / nullif(passed + failed, 0) AS all_pass_rate,
    cost
FROM wanted_runs
LEFT JOIN run_trials USING (run_key)
LEFT JOIN errors USING (run_key)
WHERE $since IS NULL OR started_at >= $since
ORDER BY run_order DESC
