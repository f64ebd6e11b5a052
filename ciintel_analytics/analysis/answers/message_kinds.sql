-- What kind of failure is each message? It is the start of its signature, less the module of an exception.
-- One row per message that says something.
-- Columns: message, headline, kind.
SELECT message, trim(headline) AS headline, left(regexp_replace(signature, '^(\w+\.)+([A-Z])', '\2'), 80) AS kind
FROM headlines
JOIN signatures USING (headline)
WHERE signature <> ''
