-- Which runs belong to an incident? A crowd of 1% of the tests or more starts to fail. It is an incident if it is
-- gone in the next run, or keeps changing its members until it is gone, or is gone with no new commit.
-- But a few tests that fail together like that time and again share a flaky fixture. Any other crowd is a regression.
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
        s.started <= s.few AS few,
        s.started,
        s.commit_sha,
        count(*) FILTER (f.shifting) AS shifting_runs
    FROM surges AS s
    LEFT JOIN endings AS e ON e.first_slot = s.slot
    LEFT JOIN following AS f ON f.first_slot = s.slot AND f.slot < coalesce(e.healed_slot, s.last_slot + 1)
    GROUP BY ALL
),
members AS (
    SELECT
        first_slot, started, test_key, suite,
        coalesce(k.commit_sha, run) AS tested,
        same_commit IS true OR (healed AND end_slot = first_slot) AS brief
    FROM stretches AS k
    JOIN spans USING (first_slot)
    JOIN line ON slot = first_slot
    WHERE few AND (failing OR mixed) AND after_clean IS NOT false
),
fixtures AS (
    SELECT first_slot AS slot
    FROM members
    JOIN (SELECT suite, test_key, count(DISTINCT tested) AS times, min(tested) AS one FROM members WHERE brief GROUP BY ALL)
        USING (suite, test_key)
    WHERE times >= 2 OR one <> tested
    GROUP BY ALL
    HAVING count(*) >= 0.6 * any_value(started)
),
incident_slots AS (
    SELECT DISTINCT unnest(generate_series(first_slot, end_slot)) AS slot
    FROM stretches
    ANTI JOIN fixtures ON fixtures.slot = first_slot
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
    NOT incident AND t.started >= t.crowd AND l.slot NOT IN (SELECT slot FROM fixtures) AS surge,
    CAST(sum(CAST(NOT incident AS INTEGER)) OVER (ORDER BY l.slot) AS INTEGER) AS counted,
    coalesce(l.commit_sha = lag(l.commit_sha) OVER (PARTITION BY l.series ORDER BY l.slot), false) AS same_commit
FROM line AS l
JOIN turnover AS t ON t.slot = l.slot
LEFT JOIN incident_slots AS i ON i.slot = l.slot
