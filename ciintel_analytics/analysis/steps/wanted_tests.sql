-- Which tests does `$name` mean? A whole name or id wins; failing that, any test whose name holds the text.
-- A former name means the test as it is called now.
-- One row per test.
-- Columns: those of test_facts.
WITH matches AS (
    SELECT
        *,
        $name IN (name, test_id, classname || '::' || name, classname || '.' || name) AS exact
    FROM test_facts
    WHERE test_id = $name OR contains(
        lower(concat_ws(chr(10), classname || '::' || name, classname || '.' || name, file || '::' || name, title)),
        lower($name)
    )
),
best AS (
    SELECT test_key AS own_key FROM matches QUALIFY exact OR NOT bool_or(exact) OVER ()
)
SELECT *
FROM test_facts
WHERE test_key IN (SELECT coalesce(a.test_key, own_key) FROM best LEFT JOIN aliases AS a USING (own_key))
