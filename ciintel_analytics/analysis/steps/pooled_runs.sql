-- Which runs count as repeats of one another? Those on the newest commit, or all since `$since`. Runs with no
-- commit count as being on the same one.
-- One row per run.
-- Columns: run_key, series.
SELECT run_key, series
FROM line
QUALIFY CASE
    WHEN $since IS NULL
        THEN commit_sha IS NOT DISTINCT FROM first(commit_sha) OVER (PARTITION BY series ORDER BY slot DESC)
    ELSE started_at >= $since
END
