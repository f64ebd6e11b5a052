-- What is each test's current period, and is it flaky in it? Breakages are taken out of its history. The rest
-- is cut where its flake rate changed most clearly, and the test is cured if it has since been quiet for longer
-- than that rate explains. In both, a streak of failures is one event, since failures may come in bursts.
-- One row per series and test that ever flaked.
-- Columns: series, test_key; since_slot and latest_slot (first and last flake of the period); from_slot (where
--   the period was cut); runs, flakes, red_runs (in the period); own_runs, own_red_runs (those less the
--   witnesses'); quiet (runs since the last flake) and quiet_chance; rate_change (at the cut); evidence; cured; flaky.
WITH witnessed_slots AS (
    SELECT series, test_key, slot, count(*) AS flakes, count(*) FILTER (red) AS red_runs
    FROM witnessed
    WHERE witness
    GROUP BY ALL
),
passing AS (
    SELECT
        series, test_key, first_slot, last_slot, mixed, runs,
        sum(runs) OVER (PARTITION BY series, test_key ORDER BY first_slot) - runs AS passes_before
    FROM counted_spans
    SEMI JOIN witnessed_slots USING (series, test_key)
    WHERE NOT failing
),
-- To find the period, a witness's flake counts as one of the passing run at which the witness stands.
all_episodes AS (
    SELECT *, false AS stands_in FROM episodes WHERE NOT is_break
    UNION ALL BY NAME
    SELECT DISTINCT ON (w.series, w.test_key, least(slot, p.last_slot))
        w.series, w.test_key, least(slot, p.last_slot) AS first_slot, least(slot, p.last_slot) AS last_slot,
        1 AS runs, 0 AS red_runs, true AS mixed, true AS disagrees, true AS stands_in,
        passes_before + least(slot - p.first_slot, p.runs - 1) AS passes_before
    FROM witnessed_slots AS w
    ASOF JOIN passing AS p ON p.series = w.series AND p.test_key = w.test_key AND p.first_slot <= w.slot
    WHERE NOT p.mixed AND p.runs > 0
),
flakes AS (
    SELECT
        *,
        CASE WHEN mixed THEN runs ELSE 1 END AS events,
        sum(events) OVER so_far - events AS events_before,
        sum(runs) OVER so_far - runs AS flakes_before,
        passes_before + sum(CASE WHEN mixed THEN 0 ELSE runs END) OVER so_far
            - CASE WHEN mixed THEN 0 ELSE runs END AS runs_before
    FROM all_episodes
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
        CAST(sum(f.runs) AS INTEGER) AS flaky_slots,
        CAST(coalesce(sum(f.runs) FILTER (NOT stands_in), 0) AS INTEGER) AS own_flakes,
        CAST(sum(f.red_runs) AS INTEGER) AS red_runs,
        sum(f.events) AS events,
        count(*) AS episodes,
        bool_or(f.mixed AND NOT stands_in) AS mixed,
        bool_or(f.disagrees) AS disagrees
    FROM flakes AS f
    LEFT JOIN best_cuts AS c USING (series, test_key)
    WHERE f.first_slot >= coalesce(c.first_slot, 0)
    GROUP BY ALL
),
long_broken AS (
    SELECT series, test_key FROM episodes WHERE is_break AND fixed_slot IS NULL AND runs > 50
),
by_witnesses AS (
    SELECT series, test_key, sum(w.flakes) AS flakes, sum(w.red_runs) AS red_runs
    FROM witnessed_slots AS w
    JOIN periods USING (series, test_key)
    WHERE slot >= coalesce(from_slot, 0)
    GROUP BY ALL
),
witness_counts AS (
    SELECT series, test_key, sum(runs) AS runs
    FROM witness_passes
    JOIN periods USING (series, test_key)
    WHERE slot >= coalesce(from_slot, 0)
    GROUP BY ALL
),
-- On how many commits did a test's flakes begin, over all of its suite's variants?
scatter AS (
    SELECT suite, test_key, count(DISTINCT coalesce(commit_sha, run)) AS commits
    FROM flakes
    JOIN line ON slot = first_slot
    GROUP BY ALL
),
judged AS (
    SELECT
        p.* REPLACE (CAST(p.red_runs + coalesce(seen.red_runs, 0) AS INTEGER) AS red_runs),
        CAST(own_flakes + coalesce(seen.flakes, 0) AS INTEGER) AS flakes,
        CAST(coalesce(seen.red_runs, 0) + coalesce(c.runs, 0) AS INTEGER) AS witnesses,
        p.red_runs AS own_red_runs,
        p.episodes >= 2 OR (from_slot IS NULL AND commits >= 2) AS scattered,
        l.noisy,
        CAST(t.passes + w.failing_runs - p.runs_before AS INTEGER) AS own_runs,
        CAST(t.passes + w.failing_runs - w.reach AS INTEGER) AS quiet,
        (w.reach - p.runs_before) / (t.passes + w.failing_runs - p.runs_before) AS active_share,
        -- The chance that all its events fell so early, against the chance that a cure came just after the last.
        pow(active_share, events - CAST(from_slot IS NOT NULL AS INTEGER)) AS quiet_chance,
        quiet >= 10 AND quiet_chance < 0.45 * active_share / events AS cured,
        t.gone OR t.last_slot <= l.last_slot - 20 OR b.test_key IS NOT NULL AS retired
    FROM periods AS p
    JOIN wholes AS w USING (series, test_key)
    JOIN test_totals AS t USING (series, test_key)
    LEFT JOIN long_broken AS b USING (series, test_key)
    LEFT JOIN by_witnesses AS seen USING (series, test_key)
    LEFT JOIN witness_counts AS c USING (series, test_key)
    JOIN timeline AS l ON l.slot = p.since_slot
    JOIN scatter AS k ON k.suite = l.suite AND k.test_key = p.test_key
)
SELECT
    series, test_key, since_slot, latest_slot, from_slot, own_runs + witnesses AS runs, flakes, red_runs,
    own_runs, own_red_runs, quiet, quiet_chance, flaky_slots / own_runs - earlier_rate AS rate_change,
    CASE
        WHEN mixed THEN 'mixed attempts'
        WHEN disagrees THEN 'same commit'
        WHEN scattered THEN 'scattered'
        WHEN noisy THEN 'noisy suite'
    END AS evidence,
    cured,
    NOT cured AND NOT retired AND evidence IS NOT NULL AND (flakes >= 3 OR quiet <= 100) AS flaky
FROM judged
