-- Format 2: each run's changed files and shards, graders' scores, cost, tags, downloads, corrected
-- tables, and the strategy of a selection.

ALTER TABLE result_facts ADD COLUMN cost DOUBLE;
ALTER TABLE attempt_facts ADD COLUMN cost DOUBLE;
ALTER TABLE run_totals ADD COLUMN cost DOUBLE;

ALTER TABLE parts ADD COLUMN job VARCHAR;
ALTER TABLE parts ADD COLUMN details VARCHAR;
ALTER TABLE parts ADD COLUMN loaded_at TIMESTAMPTZ;

ALTER TABLE selection_facts ADD COLUMN strategy VARCHAR DEFAULT 'edited';
ALTER TABLE selection_facts ADD COLUMN suite VARCHAR;
ALTER TABLE selection_facts ADD COLUMN variant VARCHAR;
ALTER TABLE selection_facts ADD COLUMN test_id VARCHAR;
ALTER TABLE selection_facts ADD COLUMN shard INTEGER;

CREATE TABLE change_facts (run_key INTEGER, path VARCHAR, old_path VARCHAR, added INTEGER, deleted INTEGER);
CREATE TABLE shard_facts (
    run_key INTEGER, build_attempt INTEGER, job VARCHAR, shard VARCHAR, folder VARCHAR, reported BOOLEAN,
    wall_ms DOUBLE, exit_code BIGINT
);
CREATE TABLE grade_facts (
    part_key INTEGER, test_key INTEGER, trial INTEGER, grader VARCHAR, score DOUBLE, passed BOOLEAN
);
CREATE TABLE tag_facts (test_key INTEGER, tag VARCHAR);
CREATE TABLE download_facts (project_url VARCHAR, artifact VARCHAR, digest VARCHAR);
