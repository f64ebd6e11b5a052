-- What would the gate have said of each build, and what did hindsight show? `verdicts` holds what it said. A build was
-- broken if a breakage, or a shift of a score or pass rate, began in it as `regressions` sees that now, or a new test
-- failed in it and did not recover.
-- One row per build, newest first.
-- Columns: suite, run, commit_sha, started_at, outcome, result (passed, caught, missed, false alarm, incident or could
--   not tell), blocking_tests, broken_tests, reason.
WITH starts AS (
    SELECT test_key, first_slot AS slot FROM episodes WHERE is_break AND (good_slot IS NOT NULL OR runs >= 2)
    UNION
    SELECT test_key, bad_slot FROM lost_tests
    UNION
    SELECT test_key, bad_slot FROM shifts WHERE measure IN ('pass_rate', 'score')
),
broken AS (
    SELECT build, list_sort(list_distinct(list(name))) AS broken_tests
    FROM starts
    LEFT JOIN test_facts USING (test_key)
    JOIN builds USING (slot)
    WHERE slot - 1 IN (SELECT slot FROM line)
    GROUP BY ALL
),
described AS (
    SELECT
        build, min(suite) AS suite, min(run) AS run, min(commit_sha) AS commit_sha, min(started_at) AS started_at,
        bool_or(incident) AS incident
    FROM builds
    JOIN timeline USING (slot)
    GROUP BY build
)
SELECT
    suite, run, commit_sha, started_at, outcome,
    CASE
        WHEN outcome = 'inconclusive' THEN 'could not tell'
        WHEN broken_tests IS NOT NULL THEN CASE WHEN outcome = 'pass' THEN 'missed' ELSE 'caught' END
        WHEN outcome = 'pass' THEN 'passed'
        WHEN incident THEN 'incident'
        ELSE 'false alarm'
    END AS result,
    blocking_tests,
    coalesce(broken_tests, []) AS broken_tests,
    reason
FROM verdicts
JOIN described USING (build)
LEFT JOIN broken USING (build)
ORDER BY build DESC
