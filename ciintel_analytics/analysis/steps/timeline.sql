-- Which runs belong to an incident? A crowd of 1% of the tests or more starts to fail. It is an incident if it is
-- gone in the next run, or keeps changing its members until it is gone, or is gone with no new commit.
-- Any other crowd is a regression.
-- One row per run.
-- Columns: those of line; executed, started, level, noisy (see turnover); incident; surge (a crowd broke here);
--   counted (runs outside incidents, up to and including this one); same_commit (as the run before).
WITH surges AS (
    SELECT *, level - started + healed AS level_before
    FROM turnover
    WHERE started - healed >= crowd AND started >= 0.01 * executed
),
following AS (
    SELECT
        s.slot AS first_slot,
        t.slot,
        t.commit_sha,
        t.level <= s.level_before + 0.25 * s.started AND t.started < t.crowd AS calm,
        least(t.started, t.healed) > greatest(t.usual + 3 * sqrt(t.usual), 0.02 * s.started) AS shifting
    FROM surges AS s
    CROSS JOIN range(1, 51) AS steps (ahead)
    JOIN turnover AS t ON t.slot = s.slot + ahead AND t.series = s.series
),
endings AS (
    SELECT first_slot, min(slot) AS healed_slot, arg_min_null(commit_sha, slot) AS healed_commit
    FROM following
    WHERE calm
    GROUP BY ALL
),
stretches AS (
    SELECT
        s.slot AS first_slot,
        coalesce(e.healed_slot - 1, s.last_slot) AS end_slot,
        e.healed_slot IS NOT NULL AS healed,
        e.healed_commit = s.commit_sha AS same_commit,
        count(*) FILTER (f.shifting) AS shifting_runs
    FROM surges AS s
    LEFT JOIN endings AS e ON e.first_slot = s.slot
    LEFT JOIN following AS f ON f.first_slot = s.slot AND f.slot < coalesce(e.healed_slot, s.last_slot + 1)
    GROUP BY ALL
),
incident_slots AS (
    SELECT DISTINCT unnest(generate_series(first_slot, end_slot)) AS slot
    FROM stretches
    WHERE same_commit
        OR (healed AND end_slot = first_slot)
        OR ((healed OR end_slot - first_slot < 10) AND shifting_runs >= greatest(1, (end_slot - first_slot) / 2))
)
SELECT
    l.*,
    t.executed,
    t.started,
    t.level,
    t.noisy,
    i.slot IS NOT NULL AS incident,
    NOT incident AND t.started >= t.crowd AS surge,
    CAST(sum(CAST(NOT incident AS INTEGER)) OVER (ORDER BY l.slot) AS INTEGER) AS counted,
    coalesce(l.commit_sha = lag(l.commit_sha) OVER (PARTITION BY l.series ORDER BY l.slot), false) AS same_commit
FROM line AS l
JOIN turnover AS t ON t.slot = l.slot
LEFT JOIN incident_slots AS i ON i.slot = l.slot
