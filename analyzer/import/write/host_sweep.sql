-- name: where_host_events
-- Of events that start together, the outer comes first.
WHERE process = ? ORDER BY start_ns, duration_ns DESC NULLS FIRST, kind, rowid

-- name: list_calling_threads
SELECT DISTINCT thread FROM host_calls WHERE process = ? AND thread NOT NULL

-- name: clear_attributed_calls
DELETE FROM attributed_calls

-- name: begin_inside_capture
UPDATE attributed_calls SET expectation = ? WHERE expectation IS NULL
