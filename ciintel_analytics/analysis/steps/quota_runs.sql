-- In which runs did a golden task fail some of its trials, and still meet its quota?
-- One row per such run and task.
-- Columns: series, test_key, slot, incident.
WITH quotas AS (
    SELECT unnest(CAST($golden_ids AS VARCHAR[])) AS test_id, unnest(CAST($golden_quotas AS DOUBLE[])) AS quota
),
lenient AS (
    SELECT test_key, quota FROM quotas JOIN test_facts USING (test_id) WHERE quota < 1
)
SELECT s.series, s.test_key, slot, incident
FROM spans AS s
JOIN lenient USING (test_key)
JOIN repeats AS r ON r.test_key = s.own_key
JOIN timeline AS l ON l.run_key = r.run_key AND slot BETWEEN s.first_slot AND s.last_slot
WHERE red AND mixed AND (more_trials - more_failures) / (more_trials + 1 + skipped_trials) >= quota - 1e-9
