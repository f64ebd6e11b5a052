-- Which plan was first recorded with an id that begins with `$request`?
-- One row per selected test.
-- Columns: plan_id, test_id, shard.
WITH first AS (
    FROM recorded_plans
    WHERE starts_with(plan_id, $request) AND test_id IS NOT NULL
    QUALIFY rank() OVER (ORDER BY recording, plan_id) = 1
)
SELECT plan_id, test_id, min(shard) AS shard FROM first GROUP BY ALL
