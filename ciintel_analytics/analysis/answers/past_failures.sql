-- How has each test failed before? `kinds` gives the kind of each message. A witness is a build by itself.
-- One row per row of event_runs.
-- Columns: role, variant, test_id, build, variants (that the build ran), onset (the build in which the episode
--   began), proven, attempts, failed_attempts, kind.
SELECT
    role, variant, test_id,
    CASE WHEN witness THEN -1 - e.run_key ELSE b.build END AS build,
    CASE WHEN witness THEN 1 ELSE b.variants END AS variants,
    CASE WHEN witness THEN -1 - e.run_key ELSE o.build END AS onset,
    proven,
    coalesce(attempts, 1) AS attempts,
    coalesce(failed_attempts, 1) AS failed_attempts,
    kind
FROM event_runs AS e
JOIN test_facts USING (test_key)
JOIN line AS l USING (slot)
JOIN builds AS b USING (slot)
JOIN builds AS o ON o.slot = e.onset
LEFT JOIN event_attempts AS a ON a.run_key = e.run_key AND a.own_key = e.own_key
LEFT JOIN event_results AS r ON r.run_key = e.run_key AND r.own_key = e.own_key
LEFT JOIN kinds USING (message)
