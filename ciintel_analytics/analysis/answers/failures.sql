-- Which few causes are behind the many failures? A signature is a message's telling line, with its times, ids,
-- addresses, paths and numbers masked.
-- One row per signature, the commonest first.
-- Columns: signature, failures, tests, first_seen_commit, last_seen_commit, first_seen_at, last_seen_at,
--   test_names (up to 20), example.
WITH by_test AS (
    SELECT
        coalesce(nullif(signature, ''), '(no message)') AS signature, test_key,
        sum(failures) AS failures, min(first_order) AS first_order, max(last_order) AS last_order,
        min(example) AS example
    FROM failure_lines
    LEFT JOIN signatures USING (headline)
    GROUP BY ALL
),
grouped AS (
    SELECT
        signature,
        sum(failures) AS failures,
        count(*) AS tests,
        min(first_order) AS first_order,
        max(last_order) AS last_order,
        min(name, 20) AS test_names,
        min(example) AS example
    FROM by_test
    JOIN test_facts USING (test_key)
    WHERE $test_ids IS NULL OR test_id IN (SELECT unnest(CAST($test_ids AS VARCHAR[])))
    GROUP BY ALL
)
SELECT
    signature, failures, tests,
    a.commit_sha AS first_seen_commit,
    z.commit_sha AS last_seen_commit,
    a.started_at AS first_seen_at,
    z.started_at AS last_seen_at,
    test_names, example
FROM grouped
JOIN wanted_runs AS a ON a.run_order = first_order
JOIN wanted_runs AS z ON z.run_order = last_order
ORDER BY failures DESC, signature
