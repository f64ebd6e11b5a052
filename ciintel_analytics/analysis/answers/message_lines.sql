-- Which lines of each message make its kind? Those of its headline. Go does not mark which of a test's lines is the
-- failure, so there it is all of them, less the framing, testify's places and any stack.
-- One row per message and line.
-- Columns: message, headline, line, leads (it is the first).
WITH parted AS (
    SELECT
        message,
        regexp_replace(trim(headline), '\s+', ' ', 'g') AS headline,
        string_split(headlines.headline, chr(10)) AS telling,
        CASE WHEN regexp_matches(message, '(?m)^\s*[\w.-]+\.go:\d+: ') THEN
            message
                .regexp_replace('(?s)\n(goroutine \d+ \[|\[signal ).*', '')
                .regexp_replace('(?m)^\s*(Failed$|=== [A-Z]+|--- [A-Z]+:|Error Trace:|Test: |\S+\.go:\d+:? *$).*', '', 'g')
                .string_split(chr(10))
        END AS logged
    FROM headlines
)
SELECT message, headline, unnest(lines) AS line, generate_subscripts(lines, 1) = 1 AS leads
FROM (SELECT *, telling || coalesce(logged, []) AS lines FROM parted)
