-- Which plan was recorded for the commit `$head` under a strategy that begins with `$start`? Of several, the least.
-- One row per selected test.
-- Columns: strategy, test_id, shard.
SELECT strategy, test_id, min(shard) AS shard
FROM selection_facts
WHERE head_sha = $head AND starts_with(strategy, $start) AND test_id IS NOT NULL
GROUP BY strategy, test_id
QUALIFY strategy = min(strategy) OVER ()
