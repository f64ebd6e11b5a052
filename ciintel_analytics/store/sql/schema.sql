-- The stored layout, format 1. Users query the views in views.sql.
-- Ids come from content and are the same in every store. Keys are this store's own small numbers, which compress.

CREATE TYPE outcome AS ENUM ('skipped', 'passed', 'failed', 'error');

CREATE TABLE store_format AS SELECT 1 AS version;

CREATE TABLE run_facts (
    run_key INTEGER, run_id VARCHAR, run VARCHAR, suite VARCHAR, variant VARCHAR, commit_sha VARCHAR,
    branch VARCHAR, default_branch VARCHAR, pull_request VARCHAR, head_sha VARCHAR, fork_point VARCHAR,
    repository_url VARCHAR, started_at TIMESTAMPTZ, seen_at TIMESTAMPTZ
);

-- One report's share of a run. `executed` counts its tests that were not skipped.
CREATE TABLE parts (
    part_key INTEGER, part_id VARCHAR, run_key INTEGER, build_attempt INTEGER, digest VARCHAR, executed INTEGER
);

CREATE TABLE test_facts (
    test_key INTEGER, test_id VARCHAR, classname VARCHAR, name VARCHAR, file VARCHAR, title VARCHAR
);

-- A result with one attempt is that attempt, and names its part. The others have rows in attempt_facts.
CREATE TABLE result_facts (
    run_key INTEGER, test_key INTEGER, part_key INTEGER, status outcome,
    attempts INTEGER DEFAULT 1, flaky BOOLEAN DEFAULT false, golden BOOLEAN DEFAULT false,
    cached BOOLEAN DEFAULT false, duration_ms DOUBLE, score DOUBLE, tokens BIGINT, message VARCHAR
);

-- `verdict` is what the attempt says about its result, and NULL where a retry in its own report replaced it.
CREATE TABLE attempt_facts (
    run_key INTEGER, test_key INTEGER, part_key INTEGER, build_attempt INTEGER, ordinal INTEGER, trial INTEGER,
    status outcome, verdict outcome, golden BOOLEAN, cached BOOLEAN,
    duration_ms DOUBLE, score DOUBLE, tokens BIGINT, message VARCHAR
);

CREATE TABLE error_facts (part_key INTEGER, scope VARCHAR, message VARCHAR);

CREATE TABLE metadata_facts (run_key INTEGER, key VARCHAR, value VARCHAR);

-- A selection of nothing is one row with no name.
CREATE TABLE selection_facts (
    base_sha VARCHAR, head_sha VARCHAR, language VARCHAR, package VARCHAR, name VARCHAR, import_path VARCHAR,
    count INTEGER
);

CREATE TABLE commits (
    commit_sha VARCHAR, parent_shas VARCHAR[],
    author_name VARCHAR, author_email VARCHAR, author_date TIMESTAMPTZ,
    committer_name VARCHAR, committer_email VARCHAR, committer_date TIMESTAMPTZ, message VARCHAR
);

CREATE TABLE commit_files (commit_sha VARCHAR, path VARCHAR, old_path VARCHAR, added INTEGER, deleted INTEGER);

-- Summaries of result_facts, kept up to date by each load. The files of the same names define them.
CREATE TABLE outcome_words (
    run_key INTEGER, word INTEGER, passes BIGINT, failures BIGINT, red BIGINT, repeated BIGINT, replayed BIGINT
);

CREATE TABLE run_totals (
    run_key INTEGER, tests BIGINT, passed BIGINT, failed BIGINT, skipped BIGINT, flaky BIGINT,
    duration_ms DOUBLE, score_sum DOUBLE, scored BIGINT, tokens BIGINT
);
