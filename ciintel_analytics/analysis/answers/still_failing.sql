-- Which tests failed in the last of the wanted runs that executed them, on any variant? `run_order` is their order,
-- and `line_aliases` are the aliases of the default branch.
-- One row per test and name that it failed under.
-- Columns: lasting_key (see plan_tests), classname, name.
WITH red AS (
    SELECT coalesce(a.test_key, r.test_key) AS lasting_key, arg_max(r.test_key, run_order) AS test_key
    FROM wanted_results AS r
    JOIN wanted_runs USING (run_key)
    LEFT JOIN line_aliases AS a ON a.own_key = r.test_key
    WHERE status <> 'skipped'
    GROUP BY variant, lasting_key
    HAVING arg_max(status, run_order) <> 'passed'
)
SELECT DISTINCT lasting_key, classname, name FROM red JOIN test_facts USING (test_key)
