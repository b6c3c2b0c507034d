-- name: list_imported_processes
-- Those that used the GPU or called CUDA; failing that, all with any event; failing that, one.
WITH working AS MATERIALIZED (
    SELECT DISTINCT process FROM device_events
    UNION SELECT DISTINCT process FROM host_calls
    UNION SELECT DISTINCT process FROM counter_processes)
SELECT process FROM working
UNION SELECT process FROM host_events WHERE NOT EXISTS (SELECT 1 FROM working)
UNION SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM working) AND NOT EXISTS (SELECT 1 FROM host_events)

-- name: index_by_process
CREATE INDEX host_by_process ON host_events (process);
CREATE INDEX device_by_process ON device_events (process);
CREATE INDEX sync_by_process ON sync_records (process);

-- name: count_staged_launches
SELECT count(*) FROM counter_launches

-- name: has_import_note
SELECT 1 FROM notes WHERE topic = 'import' AND instr(text, ?)
