-- What did each test do on the gate's two sides? `series` tells the runs of one side apart, if it has several.
-- One row per series and test on either side, in no order.
-- Columns: series, test_id, classname, name, title, file, suite, variant, golden, baseline_status,
--   baseline_flaky, baseline_trials, baseline_failed_trials, status, flaky, trials, failed_trials,
--   skipped_trials, message.
SELECT
    series,
    test_id,
    coalesce(c.classname, b.classname) AS classname,
    coalesce(c.name, b.name) AS name,
    coalesce(c.title, b.title) AS title,
    coalesce(c.file, b.file) AS file,
    coalesce(c.suite, b.suite) AS suite,
    coalesce(c.variant, b.variant) AS variant,
    c.golden IS true OR b.golden IS true AS golden,
    b.status AS baseline_status,
    b.flaky AS baseline_flaky,
    b.trials AS baseline_trials,
    b.failed_trials AS baseline_failed_trials,
    c.status,
    c.flaky,
    c.trials,
    c.failed_trials,
    c.skipped_trials,
    c.message
FROM baseline AS b
FULL JOIN judged AS c USING (series, test_id)
