-- Which tests were selected for each change?
-- One row per selected test.
-- Columns: see docs/tables.md.
SELECT base_sha, head_sha, language, package, name, import_path, count, strategy
FROM selection_facts
WHERE name IS NOT NULL
