-- Which runs tested each change that has a selection? The default branch's run before them comes too, to tell
-- the size of the whole suite where none of them is full.
-- One row per change and run.
-- Columns: head_sha, run_key, run_order, suite, variant, started_at, branch, own (it tested this change).
WITH changes AS (
    SELECT DISTINCT head_sha, suite, variant FROM selection_facts
),
tested AS (
    SELECT * EXCLUDE (head_sha), unnest(list_distinct([commit_sha, head_sha])) AS head_sha FROM wanted_runs
),
own AS (
    SELECT t.*
    FROM tested AS t
    SEMI JOIN changes AS c
        ON c.head_sha = t.head_sha AND coalesce(c.suite, t.suite) = t.suite AND coalesce(c.variant, t.variant) = t.variant
)
SELECT head_sha, run_key, run_order, suite, variant, started_at, branch, true AS own
FROM own
UNION ALL
SELECT o.head_sha, r.run_key, r.run_order, r.suite, r.variant, NULL, NULL, false
FROM (SELECT head_sha, suite, variant, min(run_order) AS run_order FROM own GROUP BY ALL) AS o
ASOF JOIN (SELECT * FROM wanted_runs WHERE mainline) AS r
    ON r.suite = o.suite AND r.variant = o.variant AND r.run_order < o.run_order
