-- Could any test be stored under two spellings? This spares most histories the search for them.
-- One row.
-- Columns: possible.
WITH scripts AS (
    SELECT count(*) > count(DISTINCT (parse_filename(classname), replace(name, ' > ', ' '))) AS has_namesakes
    FROM test_facts
    WHERE (classname LIKE '%s' OR classname LIKE '%sx') AND regexp_matches(classname, $script)
),
older AS (
    SELECT count(*) > 0 AS has_older_spellings
    FROM test_facts
    WHERE contains(name, $mask) OR (classname LIKE '%(%' AND regexp_matches(classname, $browser))
)
SELECT has_namesakes OR has_older_spellings AS possible FROM scripts, older
