-- Which labels have reports given each test?
-- One row per test and tag.
-- Columns: see docs/tables.md.
SELECT test_id, tag FROM tag_facts JOIN test_facts USING (test_key)
