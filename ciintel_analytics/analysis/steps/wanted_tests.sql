-- Which tests does `$name` mean? A whole name or id wins; failing that, any test whose name holds the text.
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
)
SELECT * EXCLUDE (exact)
FROM matches
QUALIFY exact OR NOT bool_or(exact) OVER ()
