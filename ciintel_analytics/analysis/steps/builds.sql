-- Which runs of a suite belong to one build? Those with the same name and commit, or else, where each variant has a
-- name of its own, the nth run of each variant on one commit.
-- One row per run.
-- Columns: run_key, series, slot, build (a number that rises along the line), variants (how many the build ran).
WITH named AS (
    SELECT *, CASE WHEN count(*) OVER (PARTITION BY suite, commit_sha, run) > 1 OR commit_sha IS NULL THEN run END AS name
    FROM line
),
numbered AS (
    SELECT *, row_number() OVER (PARTITION BY series, commit_sha, name ORDER BY slot) AS nth FROM named
)
SELECT run_key, series, slot, min(run_order) OVER build AS build, count(*) OVER build AS variants
FROM numbered
WINDOW build AS (PARTITION BY suite, commit_sha, name, nth)
