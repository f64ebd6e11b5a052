-- Does the newest run of each series have scores, tokens or costs, and by which flags (under `$key`) was it graded?
-- One row per series.
-- Columns: variant, measured, grading.
SELECT variant, coalesce(scored > 0 OR tokens IS NOT NULL OR cost IS NOT NULL, false) AS measured, value AS grading
FROM line AS l
LEFT JOIN run_totals USING (run_key)
LEFT JOIN metadata_facts AS m ON m.run_key = l.run_key AND key = $key
WHERE slot = last_slot
