-- When did each test fail, and was that a breakage or a flake? A streak of failures is a breakage if the test's
-- other failures would hardly ever line up like that, if it has no other sign of flakiness, or if it starts
-- together with a crowd's. Outside a noisy suite, a long streak is no sign that the test is flaky.
-- One row per streak of failing runs, and per span of runs with mixed attempts.
-- Columns: series, test_key, first_slot, last_slot, runs, red_runs, repeated_runs, mixed; good_slot and
--   fixed_slot (the passing runs around it); passes_before; disagrees (it also passed on a commit that it failed
--   on); on_other_variants (another variant began a streak on that commit); is_break.
WITH placed AS (
    SELECT
        *,
        sum(CASE WHEN failing THEN 0 ELSE runs END) OVER so_far AS passes_so_far,
        max(CASE WHEN NOT failing THEN last_slot END) OVER so_far AS good_slot,
        lead(first_slot, 1, 2147483647) OVER so_far AS next_slot
    FROM counted_spans
    WINDOW so_far AS (PARTITION BY series, test_key ORDER BY first_slot ROWS UNBOUNDED PRECEDING)
),
streaks AS (
    SELECT
        series, test_key, mixed, good_slot,
        min(first_slot) AS first_slot,
        max(last_slot) AS last_slot,
        nullif(max(next_slot), 2147483647) AS fixed_slot,
        CAST(sum(runs) AS INTEGER) AS runs,
        CAST(sum(CASE WHEN red THEN runs ELSE 0 END) AS INTEGER) AS red_runs,
        CAST(sum(CASE WHEN repeated THEN runs ELSE 0 END) AS INTEGER) AS repeated_runs,
        CAST(min(passes_so_far - CASE WHEN mixed THEN runs ELSE 0 END) AS INTEGER) AS passes_before
    FROM placed
    WHERE (failing OR mixed) AND runs > 0
    GROUP BY ALL
),
seen AS (
    SELECT series, test_key, count(*) FILTER (witness) AS elsewhere, list(slot) FILTER (NOT witness) AS cleared_slots
    FROM witnessed
    GROUP BY ALL
),
begun AS (
    SELECT s.*, a.suite, a.noisy, coalesce(a.commit_sha, a.run_id) AS began_on
    FROM streaks AS s
    JOIN timeline AS a ON a.slot = s.first_slot
),
on_commit AS (
    SELECT
        suite, test_key, began_on,
        min(series) < max(series) AS on_several,
        min(series) AS one_series,
        count(*) FILTER (runs <= 2) AS short_here
    FROM begun
    WHERE NOT mixed
    GROUP BY ALL
),
in_suite AS (
    SELECT suite, test_key, count(*) AS short_anywhere FROM begun WHERE mixed OR runs <= 2 GROUP BY ALL
),
-- Each streak counts once, however long, so one breakage hardly makes the next look like chance.
neighbours AS (
    SELECT
        s.*,
        t.runs AS test_runs,
        t.passes,
        len(list_filter(cleared_slots, lambda slot: slot BETWEEN s.first_slot AND s.last_slot)) > 0 AS cleared,
        CASE WHEN mixed THEN s.runs WHEN s.runs < 6 OR noisy THEN 1 ELSE 0 END AS weight,
        sum(weight) OVER whole - weight + coalesce(elsewhere, 0) AS others,
        (on_several OR one_series <> s.series) IS true AS on_other_variants,
        sum(CASE WHEN mixed THEN weight ELSE 0 END) OVER whole AS mixed_runs,
        count(*) FILTER (mixed OR s.runs <= 2) OVER whole - CAST(s.runs <= 2 AS INTEGER)
            + coalesce(elsewhere, 0) AS other_short,
        coalesce(short_anywhere, 0) - coalesce(short_here, 0) AS short_on_any_variant,
        sum(weight) OVER (ordered ROWS BETWEEN 5 PRECEDING AND 1 PRECEDING) AS earlier,
        passes_before - lag(passes_before, 6, 0) OVER ordered AS earlier_passes,
        sum(weight) OVER (ordered ROWS BETWEEN 1 FOLLOWING AND 5 FOLLOWING) AS later,
        coalesce(lead(passes_before, 6) OVER ordered, t.passes) - passes_before AS later_passes
    FROM begun AS s
    JOIN test_totals AS t USING (series, test_key)
    LEFT JOIN seen USING (series, test_key)
    LEFT JOIN on_commit USING (suite, test_key, began_on)
    LEFT JOIN in_suite USING (suite, test_key)
    WINDOW
        ordered AS (PARTITION BY s.series, test_key ORDER BY first_slot),
        whole AS (ordered ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
),
weighed AS (
    SELECT
        n.*,
        cleared IS true OR (a.same_commit AND good_slot = first_slot - 1) IS true
            OR (z.same_commit AND fixed_slot = n.last_slot + 1) IS true AS disagrees,
        -- Failing every retry says more, but only of a test whose retries usually help.
        runs + CASE WHEN 2 * mixed_runs >= others THEN repeated_runs ELSE 0 END
            + CAST(a.surge AND other_short = 0 AND short_on_any_variant = 0 AS INTEGER) AS length,
        others + CASE WHEN a.noisy THEN 1 ELSE 0.1 END AS alpha,
        greatest(passes - others, 0) + 1 AS beta,
        a.surge AND others / beta < 0.1 * a.started / a.executed AS with_crowd,
        greatest(
            CASE WHEN earlier >= 2 THEN earlier / (earlier_passes + 2) ELSE 0 END,
            CASE WHEN later >= 2 THEN later / (later_passes + 2) ELSE 0 END
        ) AS nearby_rate,
        greatest(
            exp(lgamma(alpha + length) - lgamma(alpha) + lgamma(alpha + beta) - lgamma(alpha + beta + length)),
            pow(least(nearby_rate, 1), length)
        ) AS chance
    FROM neighbours AS n
    JOIN timeline AS a ON a.slot = n.first_slot
    LEFT JOIN timeline AS z ON z.slot = n.fixed_slot
)
SELECT
    series, test_key, first_slot, last_slot, runs, red_runs, repeated_runs, mixed, good_slot, fixed_slot,
    passes_before, disagrees, on_other_variants,
    NOT mixed AND (
        (good_slot IS NULL AND fixed_slot IS NULL)
        OR runs >= 25
        OR (with_crowd AND NOT disagrees AND (runs >= 2 OR short_on_any_variant = 0))
        OR (
            length >= 2 AND chance * test_runs < 0.01
            AND NOT (runs <= 2 AND (disagrees OR (other_short = 0 AND short_on_any_variant >= 2 AND NOT on_other_variants)))
        )
        OR (
            other_short = 0 AND (short_on_any_variant = 0 OR length >= 3) AND passes >= 3 * others
            AND (length >= 2 OR fixed_slot IS NULL OR good_slot IS NULL OR (on_other_variants AND NOT noisy))
            AND NOT (disagrees AND runs <= 2) AND (NOT noisy OR passes >= 10)
        )
    ) AS is_break
FROM weighed
