-- Which run of each series stands for the base as it is now? The newest, unless it is much smaller than those just
-- before it, as when it lost a shard itself.
-- One row per series that executed a test.
-- Columns: series, run_key, slot.
WITH recent AS (
    SELECT series, run_key, slot, executed
    FROM timeline
    WHERE executed > 0
    QUALIFY row_number() OVER (PARTITION BY series ORDER BY slot DESC) <= 5
),
whole AS (
    SELECT * FROM recent QUALIFY executed >= 0.95 * median(executed) OVER (PARTITION BY series)
)
SELECT series, arg_max(run_key, slot) AS run_key, max(slot) AS slot
FROM whole
GROUP BY ALL
