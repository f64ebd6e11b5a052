-- How much evidence is each span? Runs in an incident are none, and neither are results replayed from a cache.
-- One row per span that is evidence or a replay.
-- Columns: those of spans, runs.
SELECT
    s.*,
    CASE WHEN replayed THEN 0 ELSE z.counted - a.counted + CAST(NOT a.incident AS INTEGER) END AS runs
FROM spans AS s
JOIN timeline AS a ON a.slot = s.first_slot
JOIN timeline AS z ON z.slot = s.last_slot
WHERE runs > 0 OR replayed
