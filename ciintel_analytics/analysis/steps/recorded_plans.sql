-- Which plans has `--record` stored? Their strategy is `plan:ID#N`, where N rises with each plan for a commit.
-- One row per plan and selected test.
-- Columns: those of selection_facts, plan_id, recording (N).
SELECT
    *,
    regexp_extract(strategy, '^plan:(.*)#', 1) AS plan_id,
    TRY_CAST(regexp_extract(strategy, '#([0-9]+)$', 1) AS INTEGER) AS recording
FROM selection_facts
WHERE head_sha IN (SELECT unnest(CAST($heads AS VARCHAR[]))) AND suite = $suite AND recording IS NOT NULL
