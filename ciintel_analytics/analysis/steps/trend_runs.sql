-- Which period of a trend does each run fall in? `$by` is run, commit, day or week, or else points, which makes at
-- most `$points` equal groups of runs.
-- One row per run since `$since`.
-- Columns: those of timeline, position, period, bucket (tells periods apart), place (sorts them, by its least).
SELECT
    *,
    row_number() OVER (PARTITION BY series ORDER BY slot) AS position,
    CASE $by
        WHEN 'run' THEN run
        WHEN 'commit' THEN coalesce(commit_sha, run)
        WHEN 'day' THEN strftime(started_at, '%Y-%m-%d')
        WHEN 'week' THEN strftime(date_trunc('week', started_at), '%Y-%m-%d')
        ELSE CAST(ntile($points) OVER (PARTITION BY series ORDER BY slot) AS VARCHAR)
    END AS period,
    CASE WHEN $by = 'run' THEN run_id ELSE coalesce(period, '') END AS bucket,
    CASE WHEN $by IN ('day', 'week') THEN epoch(started_at) ELSE slot END AS place
FROM timeline
WHERE $since IS NULL OR started_at >= $since
