-- What measures did each task have in the base's newest runs, and on which of the suite's plateaus did each run stand? A
-- grader's score has the plateaus of the score. Freak runs are left out, and so is the pass rate of a broken task.
-- One row per run, task, measure and grader, in no order.
-- Columns: variant, test_id, measure, grader (NULL for the task's own score), run (its build), plateau (its first
--   build), value, trials.
WITH known AS (
    SELECT series, slot, test_key, measure, NULL AS grader, value, trials
    FROM measured_results
    UNPIVOT (value FOR measure IN (pass_rate, score, tokens, cost))
    UNION ALL
    SELECT series, slot, test_key, 'score', grader, score, trials
    FROM grader_results
    JOIN measured_runs USING (run_key)
    WHERE score IS NOT NULL
),
starts AS (
    SELECT p.series, measure, first_slot, build FROM plateaus AS p JOIN builds ON slot = first_slot
)
SELECT variant, test_id, k.measure, grader, b.build AS run, coalesce(s.build, 0) AS plateau, value, trials
FROM known AS k
JOIN line USING (series, slot)
JOIN builds AS b USING (series, slot)
JOIN test_facts USING (test_key)
ANTI JOIN (FROM run_merits WHERE freak) USING (series, measure, slot)
ANTI JOIN (FROM episodes WHERE is_break) AS e
    ON k.measure = 'pass_rate' AND e.series = k.series AND e.test_key = k.test_key AND k.slot BETWEEN e.first_slot AND e.last_slot
ASOF LEFT JOIN starts AS s ON s.series = k.series AND s.measure = k.measure AND s.first_slot <= k.slot
