-- Which tests were selected for each change?
-- One row per selected test.
-- Columns: see docs/tables.md.
SELECT * FROM selection_facts WHERE name IS NOT NULL
