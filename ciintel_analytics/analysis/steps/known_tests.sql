-- Which tests could a selection mean? The gate adds those of the run that it judges.
-- One row per test.
-- Columns: test_id, classname, name.
SELECT test_id, classname, name FROM test_facts
