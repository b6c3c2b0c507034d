-- name: set_up_staging
PRAGMA cache_size = -16000;
PRAGMA temp_store = FILE;
PRAGMA threads = 1;
CREATE VIEW host_calls AS SELECT * FROM host_events WHERE kind = 6;
CREATE VIEW program_events AS SELECT * FROM host_events WHERE kind <= 6;
CREATE INDEX names_of_thread ON thread_names (process, thread);

-- name: get_staged_text
SELECT text FROM names WHERE id = ?

-- name: where_staged_id
WHERE id = ?
