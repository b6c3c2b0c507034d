-- name: list_imported_processes
-- Those that used the GPU or called CUDA; failing that, all with any event; failing that, one.
WITH working AS MATERIALIZED (
    SELECT DISTINCT process FROM device_events
    UNION SELECT DISTINCT process FROM host_events WHERE kind = 5
    UNION SELECT DISTINCT process FROM counter_processes)
SELECT process FROM working
UNION SELECT process FROM host_events WHERE NOT EXISTS (SELECT 1 FROM working)
UNION SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM working) AND NOT EXISTS (SELECT 1 FROM host_events)

-- name: index_by_process
CREATE INDEX host_by_process ON host_events (process);
CREATE INDEX device_by_process ON device_events (process);

-- name: count_staged_launches
SELECT count(*) FROM counter_launches

-- name: has_import_note
SELECT 1 FROM notes WHERE topic = 'import' AND instr(text, ?)

-- name: list_session_kernels
SELECT a.id, a.device, name_id, text, d.name, grid_x, grid_y, grid_z, block_x, block_y, block_z
FROM activities a JOIN names n ON n.id = name_id LEFT JOIN devices d USING (device)
WHERE kind = 0 ORDER BY a.id
