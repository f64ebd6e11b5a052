-- Which golden tests fail, since when, and how often? One that would block more than `$false_alarm_rate` of
-- clean runs is too noisy to be golden.
-- One row per golden test and variant, the failing ones first.
-- Columns: suite, variant, classname, name, title, status, failing_since_commit, failing_since_at, failure_rate,
--   failures, runs, false_block_rate, too_noisy, score, last_reason, recent, file, test_id.
SELECT
    newest.suite, newest.variant, classname, name, title,
    coalesce(now.status, 'missing') AS status,
    since.commit_sha AS failing_since_commit,
    since.started_at AS failing_since_at,
    t.red_runs / nullif(t.runs, 0) AS failure_rate,
    coalesce(t.red_runs, 0) AS failures,
    coalesce(t.runs, 0) AS runs,
    CASE WHEN f.flaky THEN f.red_runs / f.runs ELSE 0 END AS false_block_rate,
    false_block_rate > $false_alarm_rate AS too_noisy,
    now.score,
    red.message AS last_reason,
    recent, file, test_id
FROM golden_streaks AS g
JOIN test_facts USING (test_key)
JOIN strips USING (series, test_key)
LEFT JOIN test_totals AS t USING (series, test_key)
LEFT JOIN flake_records AS f USING (series, test_key)
JOIN line AS newest ON newest.slot = newest_slot
LEFT JOIN line AS since ON since.slot = red_since_slot
LEFT JOIN golden_results AS now ON now.test_key = g.test_key AND now.slot = newest_slot
LEFT JOIN golden_results AS red ON red.test_key = g.test_key AND red.slot = last_red_slot
WHERE now.status IS NOT NULL OR t.gone IS false
ORDER BY
    now.status IS NOT DISTINCT FROM 'passed', failure_rate DESC, newest.suite, newest.variant, classname, name, test_id
