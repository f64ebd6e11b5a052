-- How did the gate do over all the `replayed` builds? A false alarm is a blocked build whose failures proved to be
-- flakes, and its rate is over the builds that were neither broken nor in an incident, and could be judged.
-- One row per suite.
-- Columns: suite, builds, blocked, caught, false_alarms, in_incidents, missed, could_not_tell, false_alarm_rate.
SELECT
    suite,
    count(*) AS builds,
    count(*) FILTER (result IN ('caught', 'false alarm', 'incident')) AS blocked,
    count(*) FILTER (result = 'caught') AS caught,
    count(*) FILTER (result = 'false alarm') AS false_alarms,
    count(*) FILTER (result = 'incident') AS in_incidents,
    count(*) FILTER (result = 'missed') AS missed,
    count(*) FILTER (result = 'could not tell') AS could_not_tell,
    false_alarms / nullif(count(*) FILTER (result IN ('passed', 'false alarm')), 0) AS false_alarm_rate
FROM replayed
GROUP BY suite
ORDER BY suite
