-- Which base run says what tests to expect? The newest, unless it is much smaller than those just before it, as
-- when it lost a shard itself.
-- One row, or none where no run executed a test.
-- Columns: run_key, slot.
WITH recent AS (
    SELECT run_key, slot, executed FROM timeline WHERE executed > 0 ORDER BY slot DESC LIMIT 5
)
SELECT run_key, slot
FROM recent
WHERE executed >= 0.95 * (SELECT median(executed) FROM recent)
ORDER BY slot DESC
LIMIT 1
