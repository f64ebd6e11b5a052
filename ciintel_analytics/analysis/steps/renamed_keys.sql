-- Which tests might have been renamed, and where are their bits?
-- One row per old or new test of test_renames.
-- Columns: test_key, test_id, word, mask.
SELECT test_key, test_id, CAST(test_key // 60 AS INTEGER) AS word, CAST(1 AS BIGINT) << (test_key % 60) AS mask
FROM test_facts
WHERE test_id IN (SELECT unnest([old_test_id, new_test_id]) FROM test_renames)
