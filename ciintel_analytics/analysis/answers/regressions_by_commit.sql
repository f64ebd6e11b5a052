-- Which commits broke tests, or made a measure worse? Runs with no commit stand for themselves.
-- One row per first bad commit, newest first. The last good and fixing commits are those of most of its tests.
-- Columns: first_bad_commit, tests, still_broken, last_good_commit, fixed_commit, author, subject, suspects,
--   broke_at, hours_to_fix, example, suites, variants, changed_files, untested_commits, first_bad_run, measures (that
--   shifted).
WITH broken AS (
    SELECT r.*, coalesce(first_bad_commit, first_bad_run) AS culprit, test_key, name, state, measure
    FROM setbacks AS b
    JOIN regression_ranges AS r
        ON r.good_slot = b.good_slot AND r.bad_slot = b.bad_slot AND r.fixed_slot IS NOT DISTINCT FROM b.fixed_slot
    LEFT JOIN test_facts USING (test_key)
    WHERE ($all OR state = 'open')
        AND ($test_ids IS NULL OR test_id IN (SELECT unnest(CAST($test_ids AS VARCHAR[]))))
),
counts AS (
    SELECT
        culprit,
        count(DISTINCT test_key) AS tests,
        count(DISTINCT test_key) FILTER (state = 'open') AS still_broken,
        min(name) AS example,
        list_sort(list(DISTINCT suite)) AS suites,
        list_sort(list(DISTINCT variant)) AS variants,
        list_sort(list_distinct(list(measure))) AS measures
    FROM broken
    GROUP BY ALL
),
commonest AS (
    SELECT culprit, good_slot, bad_slot, fixed_slot
    FROM broken
    GROUP BY culprit, good_slot, bad_slot, fixed_slot
    QUALIFY row_number() OVER (PARTITION BY culprit ORDER BY count(*) DESC, bad_slot, good_slot, fixed_slot) = 1
)
SELECT
    first_bad_commit, tests, still_broken, last_good_commit, fixed_commit, author, subject, suspects, broke_at,
    hours_to_fix, example, suites, variants, changed_files, untested_commits, first_bad_run, measures
FROM counts
JOIN commonest AS c USING (culprit)
JOIN regression_ranges AS r
    ON r.good_slot = c.good_slot AND r.bad_slot = c.bad_slot AND r.fixed_slot IS NOT DISTINCT FROM c.fixed_slot
ORDER BY bad_order DESC
