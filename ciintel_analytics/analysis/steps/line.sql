-- In what order do the wanted runs stand? A series is one suite on one variant. Its runs have consecutive slots,
-- and one slot stays empty between two series.
-- One row per run.
-- Columns: run_key, series, slot, last_slot (of the series), run_id, run, suite, variant, commit_sha, branch,
--   started_at, run_order.
WITH numbered AS (
    SELECT
        *,
        CAST(dense_rank() OVER (ORDER BY suite, variant) AS INTEGER) AS series,
        CAST(series + row_number() OVER (ORDER BY suite, variant, run_order) AS INTEGER) AS slot
    FROM wanted_runs
)
SELECT
    run_key, series, slot, max(slot) OVER (PARTITION BY series) AS last_slot,
    run_id, run, suite, variant, commit_sha, branch, started_at, run_order
FROM numbered
