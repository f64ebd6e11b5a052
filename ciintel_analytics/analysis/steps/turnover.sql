-- How many tests started to fail, and how many healed, in each run? And how many is unusual for the series?
-- One row per run.
-- Columns: series, slot, last_slot, commit_sha, executed, started, healed; level (failing tests, counted from
--   the start of the series); usual (median of started); crowd (the fewest that are more than chance); few (the
--   most that could share a fixture); noisy (tests come and go in most runs, or in their trials, as an eval's do).
WITH starts AS (
    -- Failing from the first is no change, unless it lasts a single run.
    SELECT first_slot AS slot, count(*) AS started
    FROM spans
    WHERE (failing OR mixed) AND coalesce(after_clean, before_clean AND first_slot = last_slot)
    GROUP BY ALL
),
ends AS (
    SELECT last_slot + 1 AS slot, count(*) AS healed
    FROM spans
    WHERE (failing OR mixed) AND before_clean
    GROUP BY ALL
),
counted AS (
    SELECT
        series, slot, last_slot, commit_sha,
        slot = min(slot) OVER (PARTITION BY series) AS first,
        coalesce(passed, 0) AS passed,
        coalesce(passed + failed, 0) AS executed,
        coalesce(flaky, 0) AS mixed,
        coalesce(failed, 0) AS failed,
        coalesce(started, 0) AS started,
        coalesce(healed, 0) AS healed
    FROM line
    LEFT JOIN run_totals USING (run_key)
    LEFT JOIN starts USING (slot)
    LEFT JOIN ends USING (slot)
),
habits AS (
    SELECT
        series,
        median(started) AS usual,
        coalesce(median(started) FILTER (NOT first), 0) AS comings,
        coalesce(median(healed) FILTER (NOT first), 0) AS goings,
        greatest(3, 0.04 * median(passed)) AS many,
        (least(comings, goings) >= 1 AND comings + goings >= many) OR median(least(mixed, failed)) >= many AS noisy
    FROM counted
    GROUP BY ALL
)
SELECT
    series, slot, last_slot, commit_sha, executed, started, healed,
    CAST(sum(started - healed) OVER (PARTITION BY series ORDER BY slot) AS BIGINT) AS level,
    usual,
    2 * usual + 5 * sqrt(usual) + 4 AS crowd,
    greatest(executed / 4, least(10, executed / 2)) AS few,
    noisy
FROM counted
JOIN habits USING (series)
