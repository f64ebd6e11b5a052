-- What did each golden test do in the newest run, and in the last run in which it was red?
-- One row per series, golden test and such run.
-- Columns: series, test_key, slot, status, score, message.
WITH sought AS (
    SELECT series, test_key, newest_slot AS slot FROM golden_streaks
    UNION
    SELECT series, test_key, last_red_slot FROM golden_streaks
),
named AS (
    SELECT series, test_key, slot, test_key AS own_key FROM sought
    UNION ALL
    SELECT s.series, s.test_key, s.slot, a.own_key FROM sought AS s JOIN aliases AS a ON a.test_key = s.test_key
)
SELECT s.series, s.test_key, s.slot, CAST(r.status AS VARCHAR) AS status, r.score, r.message
FROM named AS s
JOIN line AS l ON l.slot = s.slot
JOIN result_facts AS r ON r.run_key = l.run_key AND r.test_key = s.own_key
