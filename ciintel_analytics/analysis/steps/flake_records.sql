-- What is each test's current period, and is it flaky in it? Breakages are taken out of its history. The rest
-- is cut where its flake rate changed most clearly, and the test is cured if it has since been quiet for longer
-- than that rate explains. In both, a streak of failures is one event, since failures may come in bursts.
-- One row per series and test that ever flaked.
-- Columns: series, test_key; since_slot and latest_slot (first and last flake of the period); from_slot (where
--   the period was cut); runs, flakes, red_runs, repeated_runs, episodes (in the period); quiet (runs since the
--   last flake) and quiet_chance; earlier_rate (before the cut); evidence; cured; flaky.
WITH flakes AS (
    SELECT
        *,
        CASE WHEN mixed THEN runs ELSE 1 END AS events,
        sum(events) OVER so_far - events AS events_before,
        sum(runs) OVER so_far - runs AS flakes_before,
        passes_before + sum(CASE WHEN mixed THEN 0 ELSE runs END) OVER so_far
            - CASE WHEN mixed THEN 0 ELSE runs END AS runs_before
    FROM episodes
    WHERE NOT is_break
    WINDOW so_far AS (PARTITION BY series, test_key ORDER BY first_slot ROWS UNBOUNDED PRECEDING)
),
wholes AS (
    SELECT
        series, test_key,
        sum(events) AS all_events,
        max(runs_before + runs) AS reach,
        coalesce(sum(runs) FILTER (NOT mixed), 0) AS failing_runs
    FROM flakes
    GROUP BY ALL
),
-- A cut stands just before a flake. Its gain is the log-likelihood of two rates less that of one.
cuts AS (
    SELECT
        series, test_key, first_slot, flakes_before, runs_before,
        all_events - events_before AS events_after,
        list_sum(list_transform(
            [[events_before, runs_before, 1], [events_after, reach - runs_before, 1], [all_events, reach, -1]],
            lambda cell: cell[3] * (
                cell[1] * ln(greatest(cell[1], 0.5) / cell[2])
                + (cell[2] - cell[1]) * ln(greatest(cell[2] - cell[1], 0.5) / cell[2])
            )
        )) AS gain
    FROM flakes
    JOIN wholes USING (series, test_key)
    WHERE runs_before > 0 AND events_after >= 3
),
best_cuts AS (
    SELECT * FROM cuts WHERE gain > 6
    QUALIFY row_number() OVER (PARTITION BY series, test_key ORDER BY round(gain, 6) DESC, first_slot) = 1
),
periods AS (
    SELECT
        series, test_key,
        c.first_slot AS from_slot,
        c.flakes_before / c.runs_before AS earlier_rate,
        coalesce(c.runs_before, 0) AS runs_before,
        min(f.first_slot) AS since_slot,
        max(f.last_slot) AS latest_slot,
        CAST(sum(f.runs) AS INTEGER) AS flakes,
        CAST(sum(f.red_runs) AS INTEGER) AS red_runs,
        CAST(sum(f.repeated_runs) AS INTEGER) AS repeated_runs,
        sum(f.events) AS events,
        count(*) AS episodes,
        bool_or(f.mixed) AS mixed,
        bool_or(f.disagrees) AS disagrees
    FROM flakes AS f
    LEFT JOIN best_cuts AS c USING (series, test_key)
    WHERE f.first_slot >= coalesce(c.first_slot, 0)
    GROUP BY ALL
),
long_broken AS (
    SELECT series, test_key FROM episodes WHERE is_break AND fixed_slot IS NULL AND runs > 50
),
judged AS (
    SELECT
        p.*,
        CAST(t.passes + w.failing_runs - p.runs_before AS INTEGER) AS runs,
        CAST(t.passes + w.failing_runs - w.reach AS INTEGER) AS quiet,
        (w.reach - p.runs_before) / (t.passes + w.failing_runs - p.runs_before) AS active_share,
        -- The chance that all its events fell so early, against the chance that a cure came just after the last.
        pow(active_share, events - CAST(from_slot IS NOT NULL AS INTEGER)) AS quiet_chance,
        quiet >= 10 AND quiet_chance < 0.45 * active_share / events AS cured,
        t.gone OR b.test_key IS NOT NULL AS retired
    FROM periods AS p
    JOIN wholes AS w USING (series, test_key)
    JOIN test_totals AS t USING (series, test_key)
    LEFT JOIN long_broken AS b USING (series, test_key)
)
SELECT
    series, test_key, since_slot, latest_slot, from_slot, runs, flakes, red_runs, repeated_runs, episodes, quiet,
    quiet_chance, earlier_rate,
    CASE WHEN mixed THEN 'mixed attempts' WHEN disagrees THEN 'same commit' ELSE 'scattered' END AS evidence,
    cured,
    NOT cured AND NOT retired AND (mixed OR disagrees OR episodes >= 2) AND (flakes >= 3 OR quiet <= 100) AS flaky
FROM judged
