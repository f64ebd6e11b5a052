-- What is broken, and by which commit? With `$all`, breakages that are over count too.
-- One row per breakage of a test on a variant, newest first.
-- Columns: suite, variant, classname, name, state, last_good_commit, first_bad_commit, fixed_commit, author,
--   subject, suspects, failed_runs, broke_at, hours_to_fix, changed_files, untested_commits, last_good_run,
--   first_bad_run, file, test_id.
SELECT
    suite, variant, classname, name, state, last_good_commit, first_bad_commit, fixed_commit, author, subject,
    suspects, runs AS failed_runs, broke_at, hours_to_fix, changed_files, untested_commits, last_good_run,
    first_bad_run, file, test_id
FROM breakages AS b
JOIN regression_ranges AS r
    ON r.good_slot = b.good_slot AND r.bad_slot = b.bad_slot AND r.fixed_slot IS NOT DISTINCT FROM b.fixed_slot
JOIN test_facts USING (test_key)
WHERE $all OR state = 'open'
ORDER BY bad_order DESC, classname, name, test_id
