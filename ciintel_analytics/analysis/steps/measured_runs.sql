-- Which runs belong to evals? A series is one if it has scores, tokens, costs or trials, or is noisy. Incidents are
-- left out, except one that a noisy series is still in, since a worse model fails a shifting crowd of tasks too.
-- `$newest_runs` keeps only so many runs of each series.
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
QUALIFY (NOT incident OR (noisy AND counted = max(counted) OVER (PARTITION BY series)))
    AND ($newest_runs IS NULL OR slot > last_slot - $newest_runs)
