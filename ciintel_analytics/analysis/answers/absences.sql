-- How regularly has each test run, over the last 100 runs of its series?
-- One row per variant and test.
-- Columns: variant, test_id, present (runs), presence (their share of those since its first), returns (after a run
--   that lacked it), turnover (the share of the series' runs in which some test returned).
WITH recent AS (
    SELECT
        s.series, variant, test_key, greatest(first_slot, l.last_slot - 99) AS from_slot, s.last_slot,
        l.last_slot AS newest_slot,
        first_slot > lag(s.last_slot) OVER (PARTITION BY s.series, test_key ORDER BY first_slot) + 1 AS returned
    FROM spans AS s
    JOIN line AS l ON l.slot = s.last_slot
    WHERE s.last_slot > l.last_slot - 100
),
turnovers AS (
    SELECT series, count(DISTINCT from_slot) FILTER (returned) / (max(newest_slot) - min(from_slot) + 1) AS turnover
    FROM recent
    GROUP BY ALL
),
counted AS (
    SELECT
        series, variant, test_key,
        sum(last_slot - from_slot + 1) AS present,
        present / (max(newest_slot) - min(from_slot) + 1) AS presence,
        count(*) FILTER (returned) AS returns
    FROM recent
    GROUP BY series, variant, test_key
)
SELECT variant, test_id, present, presence, returns, turnover
FROM counted
JOIN turnovers USING (series)
JOIN test_facts USING (test_key)
