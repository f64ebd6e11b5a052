-- Which runs lack tests because a plan left those out? They say so, or hold hardly more than their commit's recorded plan.
-- One row per run.
-- Columns: run_key.
WITH recorded AS (
    SELECT head_sha, suite, count(*) AS chosen FROM selection_facts WHERE suite IS NOT NULL GROUP BY head_sha, suite, strategy
),
sized AS (
    SELECT run_key, commit_sha, suite, tests, max(tests) OVER (PARTITION BY suite, variant) AS most
    FROM run_facts
    JOIN run_totals USING (run_key)
)
SELECT run_key FROM metadata_facts WHERE key = $left_out_key
UNION
SELECT run_key
FROM sized AS r
JOIN recorded AS p ON p.head_sha = r.commit_sha AND p.suite = r.suite
WHERE tests <= 1.1 * chosen AND chosen < 0.9 * most
