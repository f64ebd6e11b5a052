-- Is each series noisy, or does its newest run have scores, tokens or costs? And by which flags (under `$key`) was that
-- run graded?
-- One row per series.
-- Columns: variant, measured, grading.
SELECT variant, (noisy OR scored > 0 OR tokens IS NOT NULL OR cost IS NOT NULL) IS true AS measured, value AS grading
FROM timeline AS l
LEFT JOIN run_totals USING (run_key)
LEFT JOIN metadata_facts AS m ON m.run_key = l.run_key AND key = $key
WHERE slot = last_slot
