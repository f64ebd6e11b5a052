-- What did the witnesses that ran the commit `$commit` make of each test?
-- One row per result that was executed.
-- Columns: run_key, test_key, passed (in some attempt), attempts.
SELECT run_key, test_key, status = 'passed' OR flaky AS passed, attempts
FROM result_facts
WHERE status <> 'skipped' AND NOT cached AND run_key IN (SELECT run_key FROM witness_runs WHERE commit_sha = $commit)
