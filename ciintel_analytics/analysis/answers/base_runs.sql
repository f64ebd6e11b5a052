-- Which runs is a change judged against? Those of the base that stand before it, which has run_key -1.
-- One row per run of the suite, on any variant, in order.
-- Columns: those of wanted_runs.
SELECT r.*, o.run_order, o.mainline, o.ordered_by
FROM run_facts AS r
JOIN run_order AS o USING (run_key)
WHERE suite = $suite
    AND (mainline OR (branch = $base AND pull_request IS NULL AND NOT abandoned))
    AND r.run_id NOT IN (SELECT unnest(CAST($judged_ids AS VARCHAR[])))
    AND o.run_order < (SELECT run_order FROM run_order WHERE run_key = -1)
ORDER BY o.run_order
