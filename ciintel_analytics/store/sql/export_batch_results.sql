-- Which results does `batch` export? A new run's go as they are stored. Late parts are folded by themselves.
-- One row per result.
-- Columns: those of result_facts.
SELECT * FROM result_facts WHERE run_key IN (SELECT run_key FROM batch WHERE whole)
UNION ALL
SELECT * FROM folded
