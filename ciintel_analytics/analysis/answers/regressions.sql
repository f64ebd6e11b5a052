-- What is broken or has got worse, and by which commit? With `$all`, what is over counts too.
-- One row per breakage or shift on a variant, newest first. A shift has a measure, and one of a whole suite no name.
-- Columns: suite, variant, classname, name, state, last_good_commit, first_bad_commit, fixed_commit, author,
--   subject, suspects, failed_runs, broke_at, hours_to_fix, changed_files, untested_commits, last_good_run,
--   first_bad_run, file, test_id, measure, before, after.
SELECT
    suite, variant, coalesce(classname, '') AS classname, name, state, last_good_commit, first_bad_commit, fixed_commit,
    author, subject, suspects, runs AS failed_runs, broke_at, hours_to_fix, changed_files, untested_commits,
    last_good_run, first_bad_run, file, test_id, measure, before, after
FROM setbacks AS b
JOIN regression_ranges AS r
    ON r.good_slot = b.good_slot AND r.bad_slot = b.bad_slot AND r.fixed_slot IS NOT DISTINCT FROM b.fixed_slot
LEFT JOIN test_facts USING (test_key)
WHERE $all OR state = 'open'
ORDER BY bad_order DESC, classname, name NULLS FIRST, test_id, measure
