-- Which tests passed in the witnesses that ran the commit `$commit`?
-- One row per result.
-- Columns: run_key, test_key.
SELECT run_key, test_key
FROM result_facts
WHERE (status = 'passed' OR flaky) AND NOT cached AND run_key IN (SELECT run_key FROM witness_runs WHERE commit_sha = $commit)
