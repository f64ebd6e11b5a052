-- How do failed attempts begin? The telling line is the first, or the last of a Python traceback.
-- One row per such line and test.
-- Columns: headline, test_key, failures, first_order, last_order, example.
WITH messages AS (
    SELECT
        a.message, a.test_key,
        count(*) AS failures, min(r.run_order) AS first_order, max(r.run_order) AS last_order
    FROM attempt_records AS a
    JOIN wanted_runs AS r ON r.run_key = a.run_key
    WHERE (a.status = 'failed' OR a.status = 'error') AND (a.message IS NOT NULL OR a.verdict IS NOT NULL)
    GROUP BY a.message, a.test_key
)
SELECT
    substring(CASE
        WHEN message LIKE 'Traceback (most%' THEN regexp_extract(message, '\n(\S[^\n]*)', 1)
        ELSE regexp_extract(message, '^([^\n]*)', 1)
    END, 1, 300) AS headline,
    test_key,
    CAST(sum(failures) AS BIGINT) AS failures,
    min(first_order) AS first_order,
    max(last_order) AS last_order,
    min(message) AS example
FROM messages
GROUP BY 1, 2
