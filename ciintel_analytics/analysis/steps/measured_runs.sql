-- Which runs belong to evals? A series is one if it has scores, tokens, costs or trials, or is noisy. Incidents are
-- left out, and `$newest_runs` keeps only so many of each series.
-- One row per run.
-- Columns: run_key, series, slot.
WITH evals AS (
    SELECT series
    FROM timeline
    JOIN run_trials USING (run_key)
    GROUP BY ALL
    HAVING bool_or(noisy OR scored > 0 OR tokens IS NOT NULL OR cost IS NOT NULL OR trials > executed)
)
SELECT run_key, series, slot
FROM timeline
SEMI JOIN evals USING (series)
WHERE NOT incident AND ($newest_runs IS NULL OR slot > last_slot - $newest_runs)
