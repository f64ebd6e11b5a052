-- Which stored runs does `told` give another branch or pull request? Shards may disagree, so only runs of one part.
-- One row per run and column.
-- Columns: run_id, run, column, was, now.
WITH lone AS (
    SELECT run_key, min(digest) AS digest FROM parts GROUP BY ALL HAVING count(*) = 1
),
paired AS (
    SELECT
        run_id, r.run,
        unnest(['branch', 'pull request']) AS "column",
        unnest([r.branch, r.pull_request]) AS was,
        unnest([t.branch, t.pull_request]) AS now
    FROM run_facts AS r
    JOIN told AS t USING (run_id)
    SEMI JOIN lone USING (run_key, digest)
)
SELECT * FROM paired WHERE now IS NOT NULL AND now IS DISTINCT FROM was ORDER BY ALL
