-- In which files does each of an export's parts lie? Of a part that two jobs exported, one copy counts.
-- One row per part.
-- Columns: those of parts, run_id, results_file, attempts_file.
SELECT DISTINCT ON (part_key) p.*, e.run_id, e.results_file, e.attempts_file
FROM parts AS p
JOIN exported_parts AS e USING (part_id)
ORDER BY part_key, results_file, attempts_file
