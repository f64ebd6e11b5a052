-- What did each test do in each run?
-- One row per test in a run.
-- Columns: see docs/tables.md.
SELECT
    run_id, test_id, classname, name, CAST(status AS VARCHAR) AS status, flaky, golden, duration_ms, score,
    tokens, attempts, cached, message, file, cost
FROM result_facts
JOIN run_facts USING (run_key)
JOIN test_facts USING (test_key)
