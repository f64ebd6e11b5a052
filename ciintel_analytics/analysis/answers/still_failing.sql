-- Which tests failed in the last of the wanted runs that executed them, on any variant? `run_order` is their order.
-- One row per test.
-- Columns: test_key.
SELECT DISTINCT test_key
FROM wanted_results
JOIN wanted_runs USING (run_key)
WHERE status <> 'skipped'
GROUP BY variant, test_key
HAVING arg_max(status, run_order) <> 'passed'
