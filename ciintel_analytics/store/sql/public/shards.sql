-- Which jobs made up each run, how long did they take, and how did their runners exit?
-- One row per shard and attempt of a run.
-- Columns: see docs/tables.md.
SELECT run_id, build_attempt, shard, reported, wall_ms, exit_code
FROM shard_facts
JOIN run_facts USING (run_key)
