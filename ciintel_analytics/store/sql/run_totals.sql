-- What does each run add up to?
-- One row per run that has a result.
-- Columns: run_key, tests, passed, failed (errors too), skipped, flaky, duration_ms, score_sum, scored, tokens,
--   cost.
SELECT
    run_key,
    count(*) AS tests,
    count(CASE WHEN status = 'passed' THEN 1 END) AS passed,
    count(CASE WHEN status = 'failed' OR status = 'error' THEN 1 END) AS failed,
    count(CASE WHEN status = 'skipped' THEN 1 END) AS skipped,
    count(CASE WHEN flaky THEN 1 END) AS flaky,
    round(sum(duration_ms), 3) AS duration_ms,
    round(sum(score), 9) AS score_sum,
    count(score) AS scored,
    CAST(sum(tokens) AS BIGINT) AS tokens,
    round(sum(cost), 9) AS cost
FROM result_facts
WHERE run_key IN (SELECT run_key FROM wanted_runs)
GROUP BY run_key
