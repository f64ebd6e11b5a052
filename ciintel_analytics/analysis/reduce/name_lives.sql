-- From when to when was each of those names in use?
-- One row per name that ran.
-- Columns: test_key, test_id, first_order, last_order.
SELECT k.test_key, k.test_id, min(r.run_order) AS first_order, max(r.run_order) AS last_order
FROM outcome_words AS w
JOIN renamed_keys AS k ON k.word = w.word AND ((w.passes | w.failures) & k.mask) <> 0
JOIN naming_runs AS r ON r.run_key = w.run_key
GROUP BY k.test_key, k.test_id
