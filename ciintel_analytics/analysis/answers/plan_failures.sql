-- When did each test begin to fail, on any branch? An outage on the line counts too, as it shows what is fragile.
-- One row per run and test that began to fail, or flaked, in it.
-- Columns: run_key, lasting_key (see plan_tests), began (it was not failing from the first, or in its branch's run before),
--   flake (it also passed on that commit),
--   streak (the runs that it then failed in a row, on the line), broken_key (the run from which it counts as broken:
--   the `$broken_runs`th of those), fixed_key (the run that ended that).
WITH streaks AS (
    SELECT
        series, test_key,
        min(first_slot) AS first_slot,
        max(last_slot) AS last_slot,
        CAST(sum(last_slot - first_slot + 1) AS INTEGER) AS streak,
        good_slot,
        nullif(max(next_slot), 2147483647) AS fixed_slot
    FROM (
        SELECT
            *,
            max(CASE WHEN NOT failing THEN last_slot END) OVER so_far AS good_slot,
            lead(first_slot, 1, 2147483647) OVER so_far AS next_slot
        FROM spans
        WINDOW so_far AS (PARTITION BY series, test_key ORDER BY first_slot ROWS UNBOUNDED PRECEDING)
    )
    WHERE failing
    GROUP BY series, test_key, good_slot
),
on_line AS (
    SELECT
        a.run_key, s.test_key,
        a.slot - 1 IN (SELECT slot FROM line) AS began,
        streak <= 2 AND (
            a.commit_sha = good.commit_sha OR z.commit_sha = fixed.commit_sha
            OR (a.run_key, s.test_key) IN (SELECT (run_key, test_key) FROM witnessed)
        ) IS true AS flake,
        streak,
        broken.run_key AS broken_key,
        fixed.run_key AS fixed_key
    FROM streaks AS s
    JOIN line AS a ON a.slot = s.first_slot
    JOIN line AS z ON z.slot = s.last_slot
    LEFT JOIN line AS good ON good.slot = s.good_slot
    LEFT JOIN line AS fixed ON fixed.slot = s.fixed_slot
    LEFT JOIN line AS broken ON broken.slot = CASE WHEN streak >= $broken_runs THEN s.first_slot + $broken_runs - 1 END
),
mixed AS (
    SELECT run_key, test_key, true AS began, true AS flake
    FROM (SELECT test_key, unnest(generate_series(first_slot, last_slot)) AS slot FROM spans WHERE mixed)
    JOIN line USING (slot)
),
pushes AS (
    SELECT
        run_key,
        lag(run_key) OVER (
            PARTITION BY series, coalesce(pull_request, branch) ORDER BY coalesce(started_at, seen_at), run_id
        ) AS before_key
    FROM witness_runs
    JOIN run_facts USING (run_key)
),
elsewhere AS (
    SELECT
        run_key, coalesce(test_key, own_key) AS test_key,
        NOT red OR (coalesce(before_key, -1), own_key) NOT IN (SELECT (run_key, own_key) FROM branch_failures WHERE red) AS began,
        NOT red OR (run_key, own_key) IN (SELECT (run_key, own_key) FROM disagreements) AS flake
    FROM branch_failures
    JOIN pushes USING (run_key)
    LEFT JOIN aliases USING (own_key)
)
SELECT * RENAME (test_key AS lasting_key)
FROM (FROM on_line UNION ALL BY NAME FROM mixed UNION ALL BY NAME FROM elsewhere)
