-- Which files did the commits after `$older`, up to `$newer`, change? It follows first parents, for up to 200 commits.
-- One row per commit and file. A commit whose files or parent are unknown has one row with no path.
-- Columns: path, old_path, added, deleted.
WITH RECURSIVE walked AS (
    SELECT $newer AS commit_sha, 0 AS steps WHERE $newer <> $older
    UNION ALL
    SELECT parent_shas[1], steps + 1
    FROM walked
    JOIN commits USING (commit_sha)
    WHERE steps < 200 AND parent_shas[1] IS DISTINCT FROM $older
)
SELECT CASE WHEN steps < 200 THEN path END AS path, old_path, added, deleted
FROM walked
LEFT JOIN commit_files USING (commit_sha)
