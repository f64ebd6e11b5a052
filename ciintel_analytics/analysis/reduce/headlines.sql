-- Which lines of a message tell most? The exception of a Python traceback, Go's panic, testify's error, or the last
-- line that a Go test logged. Otherwise the first that is more than the word "Failed" or `go test`'s framing. A line
-- that only introduces the next ones, by a colon or as Jest's hint, takes up to three of them with it.
-- One row per row of failure_messages.
-- Columns: those of failure_messages, headline.
WITH starts AS (
    SELECT
        *,
        CASE
            WHEN message LIKE 'Traceback (most%' THEN regexp_extract(message, '(?s)\n(\S.*)', 1)
            WHEN message LIKE 'collection failure%' AND regexp_matches(message, '\nE   ')
                THEN regexp_extract(message, '(?s).*\nE +(\S[^\n]*)', 1)
            WHEN regexp_matches(message, '(?m)^panic: ') THEN regexp_extract(message, '(?m)^(panic: [^\n]*)', 1)
            WHEN message LIKE '%Error Trace:%' THEN regexp_extract(message, '(?s)\n\s*Error:\s+(.*)', 1)
            WHEN regexp_matches(message, '(?m)^\s*[\w.-]+\.go:\d+: ')
                THEN regexp_extract(message, '(?s)(?:.*\n|^)\s*([\w.-]+\.go:\d+: .*)', 1)
            ELSE regexp_extract(message, '(?s)^(?:(?:Failed|[ \t]*(?:=== [A-Z]+|--- FAIL)[^\n]*)(?:\n+|$))*(.*)', 1)
        END AS telling
    FROM failure_messages
)
SELECT
    * EXCLUDE (telling),
    substring(CASE
        WHEN regexp_matches(telling, '^[^\n]*(:[ \t]*|expect\([^\n]*\)\.[^\n]*)\r?\n') THEN regexp_replace(
            regexp_extract(telling, '^([^\n]*(?:\n\s*[^\n]*){1,3})', 1), '(?s)\n\s*(at |File "|Test: |--- FAIL).*', ''
        )
        ELSE regexp_extract(telling, '^([^\n]*)', 1)
    END, 1, 300) AS headline
FROM starts
