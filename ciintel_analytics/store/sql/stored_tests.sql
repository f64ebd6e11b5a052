-- Which of a load's tests, in `named`, does the store know?
-- One row per such test.
-- Columns: number, test_key, says_more (the load gives it another file or title).
SELECT
    number,
    test_key,
    least(t.file, n.file) IS DISTINCT FROM t.file OR least(t.title, n.title) IS DISTINCT FROM t.title AS says_more
FROM named AS n
JOIN test_facts AS t USING (test_id)
