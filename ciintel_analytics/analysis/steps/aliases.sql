-- Which tests go on under another name? One name must have ended before the next began.
-- One row per former name.
-- Columns: own_key (the former name's), test_key (the newest name's).
WITH RECURSIVE candidates AS (
    SELECT old.test_key AS old_key, new.test_key AS new_key, old.first_order, old.last_order
    FROM test_renames
    JOIN name_lives AS old ON old.test_id = old_test_id
    JOIN name_lives AS new ON new.test_id = new_test_id AND new.first_order > old.last_order
    QUALIFY row_number() OVER (PARTITION BY old.test_key ORDER BY new.first_order, new.test_id) = 1
),
renames AS (
    SELECT old_key, new_key
    FROM candidates
    QUALIFY last_order < lead(first_order, 1, 2147483647) OVER (PARTITION BY new_key ORDER BY last_order, old_key)
),
chains AS (
    SELECT old_key AS own_key, new_key AS test_key FROM renames
    UNION ALL
    SELECT own_key, new_key FROM chains JOIN renames ON old_key = test_key
)
SELECT own_key, test_key FROM chains WHERE test_key NOT IN (SELECT old_key FROM renames)
