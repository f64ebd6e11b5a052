-- Which tests are known?
-- One row per test.
-- Columns: see docs/tables.md.
SELECT test_id, classname, name, file, title FROM test_facts
