-- What did the graders make of one side of a gate or a comparison?
-- One row per run, test and grader, in no order.
-- Columns: run_key, suite, variant, test_id, grader, score, trials, passed_trials.
SELECT run_key, suite, variant, test_id, grader, score, trials, passed_trials
FROM grader_results
JOIN wanted_runs USING (run_key)
JOIN test_facts USING (test_key)
