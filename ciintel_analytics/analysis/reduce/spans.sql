-- Over which stretches of consecutive runs did each test do the same thing? Only the bits that differ between
-- neighbouring runs are unpacked, so the work follows the number of changes and not the number of results.
-- One row per series, test and span. Runs that skipped the test, or lack it, are in no span.
-- Columns: series, test_key, own_key (that of the name it then had), first_slot, last_slot; failing (no attempt
--   passed), mixed (some did and some did not), red, repeated, replayed (see outcome_words); after_clean and
--   before_clean (the neighbouring span had no failed attempt; NULL where there is none).
WITH words AS (
    SELECT l.series, l.slot, w.word, w.passes, w.failures, w.red, w.repeated, w.replayed
    FROM outcome_words AS w
    JOIN line AS l ON l.run_key = w.run_key
),
differences AS (
    SELECT
        coalesce(this.series, prior.series) AS series,
        coalesce(this.slot, prior.slot + 1) AS slot,
        coalesce(this.word, prior.word) AS word,
        this.passes, this.failures, this.red, this.repeated, this.replayed,
        coalesce(
            xor(this.passes, prior.passes) | xor(this.failures, prior.failures) | xor(this.red, prior.red)
                | xor(this.repeated, prior.repeated) | xor(this.replayed, prior.replayed),
            this.passes | this.failures,
            prior.passes | prior.failures
        ) AS changed
    FROM words AS this
    FULL JOIN words AS prior ON prior.slot + 1 = this.slot AND prior.word = this.word
),
changes AS (
    SELECT
        series,
        word * 60 + place AS own_key,
        slot,
        CASE WHEN ((passes | failures) & mask) <> 0 THEN (failures & mask) = 0 END AS clean,
        (passes & mask) = 0 AS failing,
        (red & mask) <> 0 AS red,
        (repeated & mask) <> 0 AS repeated,
        (replayed & mask) <> 0 AS replayed
    FROM differences
    JOIN bits ON (changed & mask) <> 0
    WHERE changed <> 0
),
named AS (
    SELECT c.*, coalesce(a.test_key, c.own_key) AS test_key, 2 * slot + CASE WHEN clean IS NULL THEN 0 ELSE 1 END AS turn
    FROM changes AS c
    LEFT JOIN aliases AS a ON a.own_key = c.own_key
),
stretches AS (
    SELECT
        *,
        lead(slot) OVER (PARTITION BY series, test_key ORDER BY turn) - 1 AS last_slot,
        lag(clean IGNORE NULLS) OVER (PARTITION BY series, test_key ORDER BY turn) AS after_clean,
        lead(clean IGNORE NULLS) OVER (PARTITION BY series, test_key ORDER BY turn) AS before_clean
    FROM named
)
SELECT
    series, test_key, own_key, slot AS first_slot, last_slot, failing, NOT clean AND NOT failing AS mixed,
    red, repeated, replayed, after_clean, before_clean
FROM stretches
WHERE clean IS NOT NULL
