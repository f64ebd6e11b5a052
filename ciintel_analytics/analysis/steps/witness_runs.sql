-- Which other runs of each series can show a test to be flaky? Those of pull requests, the merge queue and any other
-- branch. Each stands at the slot of the wanted run before it.
-- One row per run.
-- Columns: run_key, series, slot, commit_sha (unless it tested a merge of that, which may differ from run to run),
--   tested (that commit, or else its own id).
WITH merges AS (
    SELECT run_key FROM metadata_facts WHERE key = $merged_key AND value = $merged_value
),
others AS (
    SELECT
        r.* REPLACE (CASE WHEN run_key NOT IN (FROM merges) THEN commit_sha END AS commit_sha),
        run_order
    FROM run_facts AS r
    JOIN run_order USING (run_key)
    ANTI JOIN line USING (run_key)
    WHERE NOT mainline
        AND r.run_id NOT IN (SELECT unnest(CAST($judged_ids AS VARCHAR[])))
        AND ($evidence_since IS NULL OR started_at >= $evidence_since)
        AND ($evidence_until IS NULL OR coalesce(started_at, seen_at) < $evidence_until)
        AND ($last_order IS NULL OR run_order <= $last_order)
),
firsts AS (
    SELECT suite, variant, series, min(slot) AS first_slot FROM line GROUP BY ALL
)
SELECT o.run_key, f.series, coalesce(l.slot, first_slot) AS slot, o.commit_sha, coalesce(o.commit_sha, o.run_id) AS tested
FROM others AS o
JOIN firsts AS f USING (suite, variant)
ASOF LEFT JOIN line AS l ON l.series = f.series AND l.run_order <= o.run_order
