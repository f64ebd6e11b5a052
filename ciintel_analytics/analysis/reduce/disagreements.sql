-- Which failures had a pass on the same commit, where a witness ran that commit? A failure alone shows nothing, since
-- the commit may be broken.
-- One row per run and test that failed an attempt in it.
-- Columns: series, slot, run_key, own_key, red, witness.
WITH runs_there AS (
    SELECT run_key, series, slot, tested, true AS witness FROM witness_runs
    UNION ALL
    SELECT l.run_key, l.series, l.slot, l.commit_sha, false
    FROM line AS l
    JOIN (SELECT DISTINCT series, tested FROM witness_runs) AS w ON w.series = l.series AND w.tested = l.commit_sha
),
words AS (
    SELECT
        r.series, r.slot, r.run_key, r.witness, w.word, w.red,
        w.failures & bit_or(w.passes - (w.passes & w.replayed)) OVER (PARTITION BY r.series, r.tested, w.word) AS both_ways
    FROM outcome_words AS w
    JOIN runs_there AS r ON r.run_key = w.run_key
)
SELECT series, slot, run_key, word * 60 + place AS own_key, (red & mask) <> 0 AS red, witness
FROM words
JOIN bits ON (both_ways & mask) <> 0
WHERE both_ways <> 0
