-- Which failures outside any test still stand? A later attempt of the build lifts an error by reporting on the
-- same package or tests, or on the module that did not load, as that job's own re-run does. Any later attempt lifts
-- the error of a report in which no test ran.
-- One row per error.
-- Columns: run_key, scope, message.
WITH errors AS (
    SELECT e.part_key, e.scope, e.message, p.run_key, p.build_attempt, p.executed, p.job
    FROM error_facts AS e
    JOIN parts AS p ON p.part_key = e.part_key
),
later AS (
    SELECT DISTINCT e.part_key, e.scope, e.executed, p.part_key AS later_part, p.job = e.job AS same_job
    FROM errors AS e
    JOIN parts AS p ON p.run_key = e.run_key AND p.build_attempt > e.build_attempt
),
reported AS (
    SELECT DISTINCT a.part_key, a.test_key, t.classname, t.name
    FROM attempt_records AS a
    JOIN test_facts AS t ON t.test_key = a.test_key
    WHERE a.part_key IN (SELECT later_part FROM later UNION SELECT part_key FROM later)
),
lifted AS (
    SELECT part_key, scope FROM later WHERE executed = 0
    UNION
    SELECT l.part_key, l.scope
    FROM later AS l
    JOIN reported AS again ON again.part_key = l.later_part AND again.classname = l.scope AND l.scope <> ''
    UNION
    SELECT l.part_key, l.scope
    FROM later AS l
    JOIN reported AS again ON again.part_key = l.later_part
    JOIN reported AS earlier ON earlier.part_key = l.part_key AND earlier.test_key = again.test_key
    UNION
    SELECT l.part_key, l.scope
    FROM later AS l
    JOIN reported AS earlier ON earlier.part_key = l.part_key AND earlier.classname = 'pytest'
    LEFT JOIN reported AS again
        ON again.part_key = l.later_part AND starts_with(again.classname || '.', earlier.name || '.')
    WHERE l.same_job OR again.part_key IS NOT NULL
)
SELECT DISTINCT e.run_key, e.scope, e.message
FROM errors AS e
LEFT JOIN lifted AS l ON l.part_key = e.part_key AND l.scope = e.scope
WHERE l.part_key IS NULL
