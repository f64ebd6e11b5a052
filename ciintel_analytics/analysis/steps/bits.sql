-- Which bits does a word of outcome_words have?
-- One row per bit.
-- Columns: place, mask.
SELECT CAST(place AS INTEGER) AS place, CAST(1 AS BIGINT) << place AS mask
FROM range(60) AS places (place)
