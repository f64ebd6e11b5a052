-- How do each test's failed attempts begin?
-- One row per telling line and test.
-- Columns: headline, test_key, failures, first_order, last_order, example.
SELECT
    headline,
    coalesce(a.test_key, h.test_key) AS test_key,
    CAST(sum(failures) AS BIGINT) AS failures,
    min(first_order) AS first_order,
    max(last_order) AS last_order,
    min(message) AS example
FROM headlines AS h
LEFT JOIN aliases AS a ON a.own_key = h.test_key
GROUP BY 1, 2
