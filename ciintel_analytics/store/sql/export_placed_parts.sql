-- In which files do `new_parts` lie, now that `paths` has a name for each draft?
-- One row per part.
-- Columns: those of parts, results_file, attempts_file.
SELECT parts.*, r.path AS results_file, a.path AS attempts_file
FROM parts
JOIN new_parts USING (part_key)
LEFT JOIN paths AS r ON r.draft = results_draft
LEFT JOIN paths AS a ON a.draft = attempts_draft
