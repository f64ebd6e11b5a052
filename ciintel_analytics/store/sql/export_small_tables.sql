-- Fill an empty store's small tables from an export's files. Rows that several jobs exported become one.

INSERT INTO run_facts
SELECT row_number() OVER (ORDER BY run_id), run_id, min(COLUMNS(* EXCLUDE (run_id)))
FROM exported_runs
GROUP BY run_id;

INSERT INTO parts
SELECT row_number() OVER (ORDER BY part_id), part_id, min(run_key), min(build_attempt), min(digest), min(executed)
FROM exported_parts
JOIN run_facts USING (run_id)
GROUP BY part_id;

INSERT INTO test_facts
SELECT row_number() OVER (ORDER BY test_id) - 1, test_id, min(classname), min(name), min(file), min(title)
FROM exported_tests
GROUP BY test_id;

INSERT INTO error_facts SELECT DISTINCT part_key, scope, message FROM exported_run_errors JOIN parts USING (part_id);

INSERT INTO metadata_facts SELECT DISTINCT run_key, key, value FROM exported_run_metadata JOIN run_facts USING (run_id);

INSERT INTO selection_facts SELECT DISTINCT * FROM exported_selections;

INSERT INTO commits SELECT DISTINCT ON (commit_sha) * FROM exported_commits ORDER BY ALL;

INSERT INTO commit_files SELECT DISTINCT ON (commit_sha, path) * FROM exported_commit_files ORDER BY ALL;

-- The runs whose rows lie in several files: late shards, re-runs, and the same work exported twice.
CREATE TABLE run_keys AS
SELECT run_key, run_id, count(DISTINCT (results_file, attempts_file)) > 1 AS scattered
FROM exported_parts
JOIN run_facts USING (run_id)
GROUP BY ALL;
