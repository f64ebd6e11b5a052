-- Which attempts does `batch` export? `unfolded` holds those of its late parts.
-- One row per attempt of a result that has several.
-- Columns: those of attempt_facts.
SELECT * FROM attempt_facts WHERE run_key IN (SELECT run_key FROM batch WHERE whole)
UNION ALL
(SELECT * FROM unfolded QUALIFY count(*) OVER (PARTITION BY run_key, test_key) > 1)
