-- What happened in the runs that bear on a selection?
-- One row per result that was not skipped.
-- Columns: run_key, test_key, red, flaky, duration_ms.
SELECT run_key, test_key, status <> 'passed' AS red, flaky, duration_ms
FROM result_facts
WHERE status <> 'skipped' AND run_key IN (SELECT run_key FROM selection_runs)
