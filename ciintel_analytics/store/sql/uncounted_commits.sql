-- Which commits since `$since` have no changed file with line counts?
-- One row per commit.
-- Columns: commit_sha.
SELECT commit_sha FROM commits WHERE $since IS NULL OR committer_date >= $since
EXCEPT
SELECT commit_sha FROM commit_files WHERE added IS NOT NULL
ORDER BY ALL
