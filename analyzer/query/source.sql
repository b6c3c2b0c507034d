-- name: stored_columns
SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c
WHERE t.type = 'table' AND c.name != 'session_id' ORDER BY t.name, c.cid
