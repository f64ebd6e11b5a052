-- What scores, tokens and costs did each task have in the base's newest runs, and at which of the suite's plateaus did each
-- run stand? A grader's score has the plateaus of the score.
-- One row per run, task, measure and grader, in no order.
-- Columns: variant, test_id, measure, grader (NULL for the task's own score), run, plateau, value.
WITH known AS (
    SELECT series, slot, test_key, measure, NULL AS grader, value
    FROM measured_results
    UNPIVOT (value FOR measure IN (score, tokens, cost))
    UNION ALL
    SELECT series, slot, test_key, 'score', grader, score
    FROM grader_results
    JOIN measured_runs USING (run_key)
    WHERE score IS NOT NULL
)
SELECT variant, test_id, k.measure, grader, k.slot AS run, coalesce(v.first_slot, 0) AS plateau, value
FROM known AS k
JOIN line USING (slot)
JOIN test_facts USING (test_key)
ASOF LEFT JOIN plateaus AS v ON v.series = k.series AND v.measure = k.measure AND v.first_slot <= k.slot
