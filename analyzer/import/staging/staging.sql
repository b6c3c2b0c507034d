-- name: create_stage
PRAGMA cache_size = -16000;
PRAGMA temp_store = FILE;
PRAGMA threads = 1;
CREATE TABLE host_events (process, kind, name_id, thread, start_ns, duration_ns, correlation, result);
CREATE TABLE device_events (
    process, activity_id, correlation, stream, start_ns, duration_ns, bytes, flags, result,
    flags_complete);
CREATE TABLE level_events (process, device, time_ns, live_bytes);
CREATE TABLE memory_events (process, kind, device, address, time_ns, bytes);
CREATE TABLE counter_processes (launch_id INTEGER PRIMARY KEY, process);
-- One process's calls, each with what enclosed it.
CREATE TABLE placed_calls (
    correlation, start_ns, duration_ns, name_id, thread, result, range_id, stack_id, recovers);

-- name: get_staged_text
SELECT text FROM names WHERE id = ?

-- name: get_staged_activity
SELECT kind, device, name_id, symbol_id, graph_id, grid_x, grid_y, grid_z, block_x, block_y,
    block_z, registers, static_shared_bytes, dynamic_shared_bytes, direction, source_memory,
    target_memory
FROM activities WHERE id = ?
