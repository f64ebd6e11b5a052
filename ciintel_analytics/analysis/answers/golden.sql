-- Which golden tests fail, since when, and how often? One that would block more than `$false_alarm_rate` of
-- clean runs is too noisy to be golden. A run that met the test's quota counts as passed.
-- One row per golden test and variant, the failing ones first.
-- Columns: suite, variant, classname, name, title, status, failing_since_commit, failing_since_at, failure_rate,
--   failures, runs, false_block_rate, too_noisy, score, last_reason, recent, file, test_id, min_pass_rate.
WITH met AS (
    SELECT
        series, test_key,
        count(*) FILTER (NOT incident) AS met_runs,
        count(*) FILTER (NOT incident AND slot >= coalesce(from_slot, 0)) AS met_lately,
        max(slot) AS met_slot
    FROM quota_runs
    LEFT JOIN flake_records USING (series, test_key)
    GROUP BY ALL
)
SELECT
    newest.suite, newest.variant, classname, name, title,
    CASE WHEN met_slot = newest_slot THEN 'passed' ELSE coalesce(now.status, 'missing') END AS status,
    since.commit_sha AS failing_since_commit,
    since.started_at AS failing_since_at,
    (t.red_runs - coalesce(met_runs, 0)) / nullif(t.runs, 0) AS failure_rate,
    CAST(coalesce(t.red_runs, 0) - coalesce(met_runs, 0) AS INTEGER) AS failures,
    coalesce(t.runs, 0) AS runs,
    CASE WHEN f.flaky THEN (f.red_runs - coalesce(met_lately, 0)) / f.runs ELSE 0 END AS false_block_rate,
    false_block_rate > $false_alarm_rate AS too_noisy,
    now.score,
    red.message AS last_reason,
    recent, file, test_id,
    coalesce(CAST($golden_quotas AS DOUBLE[])[list_position(CAST($golden_ids AS VARCHAR[]), test_id)], 1) AS min_pass_rate
FROM golden_streaks AS g
JOIN test_facts USING (test_key)
JOIN strips USING (series, test_key)
LEFT JOIN test_totals AS t USING (series, test_key)
LEFT JOIN flake_records AS f USING (series, test_key)
LEFT JOIN met USING (series, test_key)
JOIN line AS newest ON newest.slot = newest_slot
LEFT JOIN line AS since ON since.slot = red_since_slot
LEFT JOIN golden_results AS now ON now.test_key = g.test_key AND now.slot = newest_slot
LEFT JOIN golden_results AS red ON red.test_key = g.test_key AND red.slot = last_red_slot
WHERE now.status IS NOT NULL OR t.gone IS false
ORDER BY
    now.status IS NOT DISTINCT FROM 'passed' OR met_slot IS NOT DISTINCT FROM newest_slot,
    failure_rate DESC, newest.suite, newest.variant, classname, name, test_id
