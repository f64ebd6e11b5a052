-- Which runs does the question cover? No `$branch` means the default branch, and '*' means every branch.
-- One row per run.
-- Columns: those of run_facts, run_order, mainline, ordered_by.
SELECT r.*, o.run_order, o.mainline, o.ordered_by
FROM run_facts AS r
JOIN run_order AS o USING (run_key)
WHERE ($suite IS NULL OR suite = $suite)
    AND ($variant IS NULL OR variant = $variant)
    AND CASE
        WHEN $branch IS NULL THEN mainline
        WHEN $branch = '*' THEN true
        -- A fork's pull request can come from a branch with the default branch's name.
        WHEN $branch = coalesce($default_branch, default_branch) OR $branch IN $usual_defaults
            THEN branch = $branch AND pull_request IS NULL AND NOT abandoned
        ELSE branch = $branch
    END
    AND ($evidence_since IS NULL OR started_at >= $evidence_since)
    AND ($last_order IS NULL OR run_order <= $last_order)
