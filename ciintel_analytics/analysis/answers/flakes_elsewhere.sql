-- Which tests have flaked on the wanted runs, which are those of the suite's other variants, and are not cured?
-- One row per test.
-- Columns: test_id, flakes_elsewhere, runs_elsewhere (all that it ran there), elsewhere (one such variant).
SELECT
    test_id,
    sum(f.flakes) AS flakes_elsewhere,
    sum(t.runs) AS runs_elsewhere,
    min(variant) FILTER (f.flakes > 0) AS elsewhere
FROM test_totals AS t
JOIN test_facts USING (test_key)
JOIN (SELECT DISTINCT series, variant FROM line) USING (series)
LEFT JOIN (SELECT * FROM flake_records WHERE NOT cured) AS f USING (series, test_key)
GROUP BY ALL
HAVING flakes_elsewhere > 0
