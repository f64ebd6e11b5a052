-- Which jobs ran mostly tests that no earlier attempt of their run had reported on?
-- One row per job of the wanted runs that executed a test.
-- Columns: run_key, build_attempt, job, fresh.
WITH firsts AS (
    SELECT *, build_attempt = min(build_attempt) OVER (PARTITION BY run_key, test_key) AS is_first
    FROM run_attempts
    WHERE status <> 'skipped'
)
SELECT p.run_key, p.build_attempt, job, avg(CAST(is_first AS INTEGER)) > 0.5 AS fresh
FROM firsts
JOIN parts AS p USING (part_key)
GROUP BY ALL
