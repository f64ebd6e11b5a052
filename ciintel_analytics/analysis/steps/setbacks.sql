-- What has got worse? Tests break, and measures shift.
-- One row per breakage or shift.
-- Columns: those of shifts. A breakage has no measure.
FROM shifts
UNION ALL BY NAME
FROM breakages
