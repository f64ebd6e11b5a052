-- What did each grader make of each trial?
-- One row per trial and grader.
-- Columns: see docs/tables.md.
SELECT run_id, test_id, build_attempt, trial, grader, score, passed
FROM grade_facts
JOIN parts USING (part_key)
JOIN run_facts USING (run_key)
JOIN test_facts USING (test_key)
