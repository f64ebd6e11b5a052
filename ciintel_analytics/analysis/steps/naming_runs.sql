-- Which runs say what the tests are called? The default branch's, or all that are wanted where it has none.
-- One row per run.
-- Columns: run_key, run_order.
SELECT run_key, run_order
FROM wanted_runs
QUALIFY mainline OR NOT bool_or(mainline) OVER ()
