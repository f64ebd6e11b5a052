-- Which ids are those of a test's former names?
-- One row per former name.
-- Columns: former_id, test_id.
SELECT former.test_id AS former_id, now.test_id
FROM aliases AS a
JOIN test_facts AS former ON former.test_key = a.own_key
JOIN test_facts AS now ON now.test_key = a.test_key
