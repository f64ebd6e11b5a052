-- Which parts does the export lack, or hold only in an older version? And into which file does each go? A file
-- holds about `$size` results of one month.
-- One row per part.
-- Columns: part_key, run_key, whole (all of its run is new), month, batch, results_draft and attempts_draft (not yet
--   known).
WITH held AS (
    SELECT run_id, build_attempt, digest, max(loaded_at) AS held_at, arg_max(details, loaded_at) AS held_details
    FROM held_parts
    GROUP BY ALL
),
new AS (
    SELECT part_key, run_key
    FROM parts
    JOIN run_facts USING (run_key)
    LEFT JOIN held USING (run_id, build_attempt, digest)
    WHERE held.run_id IS NULL OR (loaded_at > coalesce(held_at, '-infinity') AND details IS DISTINCT FROM held_details)
),
batches AS (
    SELECT
        run_key,
        run_id NOT IN (SELECT run_id FROM held_parts) AS whole,
        coalesce(strftime(started_at, '%Y-%m'), 'unknown') AS month,
        sum(coalesce(tests, 0)) OVER (PARTITION BY month ORDER BY started_at, run_id) // $size AS batch
    FROM run_facts
    SEMI JOIN new USING (run_key)
    LEFT JOIN run_totals USING (run_key)
)
SELECT part_key, batches.*, CAST(NULL AS VARCHAR) AS results_draft, CAST(NULL AS VARCHAR) AS attempts_draft
FROM new
JOIN batches USING (run_key)
