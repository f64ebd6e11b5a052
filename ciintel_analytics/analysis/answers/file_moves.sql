-- Which files has any stored commit or run moved?
-- One row per move.
-- Columns: path, old_path.
SELECT path, old_path FROM commit_files WHERE old_path IS NOT NULL
UNION
SELECT path, old_path FROM change_facts WHERE old_path IS NOT NULL
