-- What got slower, and where? A step counts if it is at least `$min_ratio` and 50 ms, stands well clear of the
-- test's own noise, and lasts. Durations are corrected for the speed of each run's machine.
-- One row per step of a test on a variant, the most time added first.
-- Columns: suite, variant, classname, name, first_slow_commit, ratio, before_ms, after_ms, last_fast_commit,
--   author, subject, slowed_at, first_slow_run, file, test_id.
WITH clear AS (
    SELECT *, (high - low) / (greatest(spread, 0.02) * sqrt(1 / runs_before + 1 / runs_after)) AS clarity
    FROM duration_steps
    WHERE runs_before >= 4 AND runs_after >= 4
        AND high - low >= ln($min_ratio) AND exp(high) - exp(low) >= 50
        AND late - low >= (high - low) / 2
        AND clarity >= 5.5
),
-- Two candidates can find one step, a run or two apart.
distinct_steps AS (
    SELECT * FROM clear
    QUALIFY row_number() OVER (
        PARTITION BY series, test_key, slow_slot ORDER BY round(clarity, 6) DESC, runs_before
    ) = 1
),
steps AS (
    SELECT * FROM distinct_steps
    QUALIFY slow_slot - lag(slow_slot, 1, -10) OVER (PARTITION BY series, test_key ORDER BY slow_slot) > 3
)
SELECT
    slow.suite, slow.variant, classname, name,
    slow.commit_sha AS first_slow_commit,
    round(exp(high - low), 3) AS ratio,
    round(exp(low), 1) AS before_ms,
    round(exp(high), 1) AS after_ms,
    fast.commit_sha AS last_fast_commit,
    author_name AS author,
    split_part(message, chr(10), 1) AS subject,
    slow.started_at AS slowed_at,
    slow.run AS first_slow_run,
    file, test_id
FROM steps
JOIN test_facts USING (test_key)
JOIN line AS fast ON fast.slot = fast_slot
JOIN line AS slow ON slow.slot = slow_slot
LEFT JOIN commits ON commits.commit_sha = slow.commit_sha
WHERE $since IS NULL OR slow.started_at >= $since
ORDER BY round(after_ms - before_ms, 1) DESC, slow.run_order, classname, name, test_id
