-- What failed outside any test in the wanted runs?
-- One row per error.
-- Columns: suite, variant, scope, message.
SELECT suite, variant, scope, message
FROM standing_errors
JOIN wanted_runs USING (run_key)
ORDER BY ALL
