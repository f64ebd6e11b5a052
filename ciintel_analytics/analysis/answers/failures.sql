-- Which few causes are behind the many failures? A signature is a message's telling line, with its times, ids,
-- addresses, paths and numbers masked.
-- One row per signature, the commonest first.
-- Columns: signature, failures, tests, first_seen_commit, last_seen_commit, first_seen_at, last_seen_at,
--   test_names (up to 20), example.
WITH masked AS (
    SELECT
        headline,
        headline
            .regexp_replace('\d{4}-\d\d-\d\d([T ][\d:.,]+(Z|[+-]\d\d:?\d\d)?)?', '<time>', 'g')
            .regexp_replace('\b\d\d?:\d\d:\d\d([.,]\d+)?', '<time>', 'g')
            .regexp_replace('\b[a-z][a-z0-9+]*://[^\s''"<>)]+', '<url>', 'g')
            .regexp_replace('([A-Za-z]:|[\w.~-]*)([\\/][\w.@+~-]+){2,}|[\w.-]*[\\/][\w-]+\.\w+', '<path>', 'g')
            .regexp_replace('\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b|\b0x[0-9a-fA-F]+\b|@[0-9a-f]{5,8}\b', '<address>', 'g')
            .regexp_replace('(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}', '<id>', 'g')
            .regexp_replace('(?i)(\b|_)([0-9a-f]{7,}|[a-f]*\d[0-9a-f]{3,}|[a-z]*\d+[a-z]+\d[a-z0-9]*)\b', '\1<n>', 'g')
            .regexp_replace('\d+([.,]\d+)*', '<n>', 'g')
            .regexp_replace('<n> ?(ns|[uµm]s|s|seconds?|m|min)\b', '<time>', 'g')
            .regexp_replace('\s+', ' ', 'g')
            .trim() AS signature
    FROM (SELECT DISTINCT headline FROM failure_lines)
),
by_test AS (
    SELECT
        coalesce(signature, '(no message)') AS signature, test_key,
        sum(failures) AS failures, min(first_order) AS first_order, max(last_order) AS last_order,
        min(example) AS example
    FROM failure_lines
    LEFT JOIN masked USING (headline)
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
