-- Which line of a message tells most? The exception of a Python traceback, or else the first that is more than the
-- word "Failed" or the lines that `go test` puts around a test's output.
-- One row per row of failure_messages.
-- Columns: those of failure_messages, headline.
SELECT
    *,
    substring(CASE
        WHEN message LIKE 'Traceback (most%' THEN regexp_extract(message, '\n(\S[^\n]*)', 1)
        ELSE regexp_extract(message, '^(?:(?:Failed|[ \t]*(?:=== [A-Z]+|--- FAIL)[^\n]*)(?:\n+|$))*([^\n]*)', 1)
    END, 1, 300) AS headline
FROM failure_messages
