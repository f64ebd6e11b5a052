-- Which known tests does each selection mean? Go's ./pkg is the shortest import path that ends with it, unless
-- the selection recorded the path. Subtests and parameters come with their test. A plan gives most of its tests by id.
-- One row per selection and matching test, and one with no test_id for a selection that matches none.
-- Columns: head_sha, package, selected (the name in the selection), test_id, planned.
WITH chosen AS (
    SELECT DISTINCT
        head_sha, language, package, name AS selected, import_path, suite IS NOT NULL AS planned,
        string_split(name, '::')[-1] AS function,
        array_to_string([replace(regexp_replace(package, '\.py$', ''), '/', '.')] || string_split(name, '::')[:-2], '.')
            AS module
    FROM selection_facts
    WHERE name IS NOT NULL AND test_id IS NULL
),
places AS (
    SELECT *, unnest(CASE WHEN language = 'go' THEN string_split(package, ' ') ELSE [package] END) AS place
    FROM chosen
),
matches AS (
    SELECT head_sha, package, selected, test_id
    FROM places AS p
    JOIN known_tests AS t ON regexp_extract(t.name, '^[^/\[]*') = p.function
    WHERE CASE
        WHEN language <> 'go'
            THEN ends_with('.' || classname, '.' || module) OR ends_with('.' || module, '.' || classname)
        WHEN import_path IS NOT NULL THEN classname = import_path
        ELSE ends_with('/' || classname, ltrim(place, '.'))
    END
    QUALIFY rank() OVER (
        PARTITION BY head_sha, place, selected
        ORDER BY abs(length(classname) - CASE WHEN language = 'go' THEN 0 ELSE length(module) END)
    ) = 1
)
SELECT DISTINCT head_sha, package, selected, test_id, planned
FROM chosen
LEFT JOIN matches USING (head_sha, package, selected)
UNION
SELECT head_sha, package, name, test_id, true FROM selection_facts WHERE test_id IS NOT NULL
