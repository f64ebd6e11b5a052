-- Which of those are flakes? Not a crowd's, which is an outage, unless the same few tests have done it again.
-- One row per run and test.
-- Columns: series, test_key, own_key, slot, run_key, red, witness.
WITH counted AS (
    SELECT
        d.*,
        coalesce(a.test_key, own_key) AS test_key,
        count(*) OVER (PARTITION BY run_key) AS together,
        count(*) OVER (PARTITION BY series, own_key) AS times
    FROM disagreements AS d
    LEFT JOIN aliases AS a USING (own_key)
)
SELECT c.series, test_key, own_key, slot, run_key, red, witness
FROM counted AS c
JOIN turnover USING (slot)
WHERE together < greatest(crowd, 0.01 * executed) OR (together <= few AND times >= 2)
