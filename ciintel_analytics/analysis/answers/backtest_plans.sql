-- What would a plan of each budget have caught, in the `replayed` runs that broke a test? A build is caught if one of
-- its failing tests would have run. A failure is one test in one build, on however many variants.
-- One row per suite and budget.
-- Columns: suite, budget, time_share (with the tests that always run), failing_builds, builds_caught, build_rate,
--   failures, failures_caught, failure_rate, first_failure_share (its mean place in the ranking), missed_runs.
WITH by_build AS (
    SELECT
        suite, budget, nth, build,
        min(run) AS run,
        len(list_distinct(flatten(list(failed_keys)))) AS failures,
        len(list_distinct(flatten(list(caught_keys)))) AS caught,
        sum(chosen_cost) / sum(cost) AS time_share,
        min(first_place) AS first_place
    FROM replayed
    JOIN run_facts USING (run_key)
    GROUP BY suite, budget, nth, build
)
SELECT
    suite, budget,
    round(avg(time_share), 6) AS time_share,
    count(*) AS failing_builds,
    count(*) FILTER (caught > 0) AS builds_caught,
    builds_caught / failing_builds AS build_rate,
    sum(failures) AS failures,
    sum(caught) AS failures_caught,
    sum(caught) / sum(failures) AS failure_rate,
    round(avg(first_place), 6) AS first_failure_share,
    coalesce(list(run ORDER BY build DESC) FILTER (caught = 0), []) AS missed_runs
FROM by_build
GROUP BY suite, budget, nth
ORDER BY suite, nth
