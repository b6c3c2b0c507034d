-- name: prepare_file
-- Incremental vacuum lets a bounded session give pages back. A draft needs no journal.
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA secure_delete = OFF;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;

-- name: add_session
INSERT INTO session (session_id, source) VALUES (?, ?)

-- name: prepare_writer
PRAGMA secure_delete = OFF;
PRAGMA synchronous = NORMAL;
PRAGMA temp_store = MEMORY;
PRAGMA journal_size_limit = 0;

-- name: count_sessions
SELECT count(*) FROM session

-- name: get_device
SELECT * FROM devices WHERE device = ?
