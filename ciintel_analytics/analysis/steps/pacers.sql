-- Which tests tell how fast a runner was? Up to 100 in each series, chosen by id, which is to say at random.
-- One row per series and test.
-- Columns: series, test_key, mean_log_ms.
SELECT series, test_key, mean_log_ms
FROM timed_tests
JOIN test_facts USING (test_key)
QUALIFY row_number() OVER (PARTITION BY series ORDER BY mean_log_ms < ln(10), test_id) <= 100
