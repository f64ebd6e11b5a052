-- Over which runs did each track hold steady? A track is cut where the means on either side, over windows of several
-- widths, differ most clearly, and then each piece is cut again. Clarity is a likelihood ratio. It takes the noise from
-- the piece's other changes between neighbouring runs, and never as less than the suite's tasks or the number of trials
-- imply. A cut must be so clear that luck would make one in about one series in fifty.
-- One row per track and plateau.
-- Columns: track, first_point, last_point, series, test_key, measure, first_slot, last_slot, runs, merit, least_step.
WITH RECURSIVE pieces (track, first_point, last_point) AS (
    SELECT track, min(point), max(point) FROM tracks GROUP BY ALL
    UNION ALL (
        WITH sized AS (
            SELECT p.*, z.jump_sum - a.jump_sum AS jumps, unnest(range(first_point + 1, last_point + 1)) AS point
            FROM pieces AS p
            JOIN tracks AS a ON a.point = first_point
            JOIN tracks AS z ON z.point = last_point
            WHERE last_point - first_point >= 2
        ),
        windows AS (
            SELECT
                s.*, measure, least_step, trials, typical, rivals, merit_sum - merit AS sum_before,
                CASE WHEN test_key IS NULL THEN 0 ELSE 4 END AS borrowed,
                last_point - first_point - 1 + borrowed AS freedom,
                ((jumps - jump) / 2 + borrowed * typical) / freedom AS variance,
                least(width, point - first_point) AS runs_before,
                least(width, last_point - point + 1) AS runs_after
            FROM sized AS s
            JOIN tracks USING (point)
            JOIN (VALUES (1, 0), (3, 1), (8, 3), (25, 8), (80, 25)) AS widths (width, narrower)
                ON narrower < last_point - first_point
        ),
        weighed AS (
            SELECT
                w.*,
                (z.merit_sum - sum_before) / runs_after - (sum_before - a.merit_sum + a.merit) / runs_before AS step,
                (z.merit_sum - a.merit_sum + a.merit) / (runs_before + runs_after) AS mean,
                step * step / (1 / runs_before + 1 / runs_after) AS signal,
                least(
                    freedom * ln(1 + signal / greatest(variance, 1e-8) / freedom),
                    signal / greatest(w.typical, CASE WHEN w.measure = 'pass_rate' THEN mean * (1 - mean) / w.trials END, 1e-8)
                ) AS clarity
            FROM windows AS w
            JOIN tracks AS a ON a.point = w.point - runs_before
            JOIN tracks AS z ON z.point = w.point + runs_after - 1
        ),
        cuts AS (
            SELECT track, first_point, last_point, arg_max(point, (round(signal, 9), point)) AS cut
            FROM weighed
            WHERE clarity > 2 * ln(rivals / 0.02) AND abs(step) > least_step / 2
            GROUP BY ALL
        )
        SELECT track, unnest([first_point, cut]), unnest([cut - 1, last_point]) FROM cuts
    )
),
finest AS (
    SELECT track, first_point, min(last_point) AS last_point FROM pieces GROUP BY ALL
)
SELECT
    f.*, a.series, a.test_key, a.measure, a.slot AS first_slot, z.slot AS last_slot,
    last_point - first_point + 1 AS runs,
    (z.merit_sum - a.merit_sum + a.merit) / runs AS merit,
    a.least_step
FROM finest AS f
JOIN tracks AS a ON a.point = first_point
JOIN tracks AS z ON z.point = last_point
