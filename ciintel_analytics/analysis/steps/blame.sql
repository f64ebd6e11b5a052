-- Which commits lie between the last good run of a regression and its first bad one?
-- One row per such pair of runs.
-- Columns: good_slot, bad_slot, suspects (commits after the good one, up to the bad one; NULL where ancestry is
--   unknown), author, subject and changed_files of the bad commit, untested_commits (the newest 50 in between).
WITH pairs AS (
    SELECT good_slot, bad_slot, z.commit_sha, good.lineage, good.depth AS good_depth, bad.depth AS bad_depth
    FROM (SELECT DISTINCT good_slot, bad_slot FROM setbacks)
    JOIN line AS a ON a.slot = good_slot
    JOIN line AS z ON z.slot = bad_slot
    LEFT JOIN commit_line AS good ON good.commit_sha = a.commit_sha
    LEFT JOIN commit_line AS bad ON bad.commit_sha = z.commit_sha AND bad.lineage = good.lineage
),
untested AS (
    SELECT good_slot, bad_slot, commit_sha, depth
    FROM (
        SELECT good_slot, bad_slot, lineage, unnest(range(greatest(good_depth + 1, bad_depth - 50), bad_depth)) AS depth
        FROM pairs
        WHERE bad_depth IS NOT NULL
    )
    JOIN commit_line USING (lineage, depth)
),
involved AS (
    SELECT commit_sha FROM pairs UNION SELECT commit_sha FROM untested
),
files AS (
    SELECT commit_sha, min(path, 50) AS changed_files
    FROM commit_files
    SEMI JOIN involved USING (commit_sha)
    GROUP BY ALL
),
described AS (
    SELECT commit_sha, author_name AS author, split_part(message, chr(10), 1) AS subject, changed_files
    FROM involved
    LEFT JOIN commits USING (commit_sha)
    LEFT JOIN files USING (commit_sha)
),
listed AS (
    SELECT
        good_slot, bad_slot,
        list(struct_pack(commit_sha, author, subject, changed_files) ORDER BY depth) AS untested_commits
    FROM untested
    JOIN described USING (commit_sha)
    GROUP BY ALL
)
SELECT
    good_slot, bad_slot, bad_depth - good_depth AS suspects, author, subject, changed_files,
    coalesce(untested_commits, []) AS untested_commits
FROM pairs
LEFT JOIN described USING (commit_sha)
LEFT JOIN listed USING (good_slot, bad_slot)
