-- What result do a test's attempts in one run add up to?
-- The latest attempt of the build that ran the test decides. Within it, the worst verdict does.
-- One row per run and test in `unfolded`, which has the columns of attempt_facts.
-- Columns: those of result_facts.
WITH marked AS (
    SELECT
        *,
        verdict IS NOT NULL AND build_attempt >= coalesce(
            max(CASE WHEN verdict <> 'skipped' THEN build_attempt END) OVER (PARTITION BY run_key, test_key), 0
        ) AS decides,
        row_number() OVER (
            PARTITION BY run_key, test_key ORDER BY message IS NULL, build_attempt DESC, ordinal DESC, message
        ) = 1 AS has_last_word
    FROM unfolded
)
SELECT
    run_key,
    test_key,
    CASE WHEN count(*) = 1 THEN min(part_key) END AS part_key,
    CASE
        WHEN bool_or(decides AND verdict = 'error') THEN 'error'
        WHEN bool_or(decides AND verdict = 'failed') THEN 'failed'
        WHEN bool_or(decides AND verdict = 'passed') THEN 'passed'
        ELSE 'skipped'
    END AS status,
    CAST(count(*) AS INTEGER) AS attempts,
    bool_or(status = 'passed') AND bool_or(status = 'failed' OR status = 'error') AS flaky,
    bool_or(golden) AS golden,
    bool_and(cached) AS cached,
    CASE
        WHEN count(*) = 1 THEN max(duration_ms)
        ELSE round(avg(CASE WHEN decides AND status <> 'skipped' THEN duration_ms END), 3)
    END AS duration_ms,
    CASE WHEN count(*) = 1 THEN max(score) ELSE round(avg(CASE WHEN decides THEN score END), 12) END AS score,
    CAST(sum(tokens) AS BIGINT) AS tokens,
    max(CASE WHEN has_last_word THEN message END) AS message,
    CASE WHEN count(*) = 1 THEN max(cost) ELSE round(sum(cost), 12) END AS cost
FROM marked
GROUP BY run_key, test_key
