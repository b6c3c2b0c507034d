-- name: find_extent
SELECT min(start_ns), max(start_ns + coalesce(duration_ns, 0)) FROM (
    SELECT start_ns, duration_ns FROM host_events WHERE process = ?1
    UNION ALL SELECT start_ns, duration_ns FROM device_events WHERE process = ?1
    UNION ALL SELECT time_ns, 0 FROM level_events WHERE process = ?1
    UNION ALL SELECT time_ns, 0 FROM memory_events WHERE process = ?1
    UNION ALL VALUES (?2, 0), (?3, 0))

-- name: describe_imported_session
UPDATE session SET accelerator_type = ?, command = ?, host = ?, pid = ?, rank = ?, world_size = ?,
    origin_ns = ?, epoch_offset_ns = ?, start_ns = ?, end_ns = ?, complete_ns = ?, clean_exit = ?,
    timing_mode = ?, driver_version = ?, operations_seen = ?, operations_timed = ?

-- name: list_host_events
-- Of events that start together, the outer comes first.
SELECT kind, name_id, thread, start_ns, duration_ns, correlation, result
FROM host_events WHERE process = ?
ORDER BY start_ns, duration_ns DESC NULLS FIRST, kind

-- name: clear_placed_calls
DELETE FROM placed_calls

-- name: list_placed_calls
SELECT * FROM placed_calls ORDER BY correlation, start_ns, rowid

-- name: list_device_events
SELECT correlation, start_ns, duration_ns, activity_id, stream, bytes, flags, result, flags_complete
FROM device_events WHERE process = ? ORDER BY correlation, start_ns

-- name: list_staged_allocations
-- The columns of `allocations`. The release of a block from before the trace is left out.
SELECT NULL, kind, nullif(device, -1), bytes, NULL, NULL, time_ns - ?2, freed_ns - ?2 FROM (
    SELECT *, lead(time_ns) OVER (PARTITION BY device, address ORDER BY time_ns, rowid) AS freed_ns
    FROM memory_events WHERE process = ?1)
WHERE kind NOT NULL ORDER BY time_ns

-- name: derive_memory_levels
-- Run on the session, once it has its allocations.
INSERT OR REPLACE INTO memory_levels
SELECT device, time_ns, live_bytes, max(live_bytes) OVER so_far, allocations, deallocations,
    NULL, NULL
FROM (SELECT device, time_ns, total(bytes) OVER so_far AS live_bytes,
          sum(allocated) OVER so_far AS allocations, sum(NOT allocated) OVER so_far AS deallocations
      FROM (SELECT coalesce(device, -1) AS device, allocated_ns AS time_ns, bytes, 1 AS allocated
            FROM allocations
            UNION ALL
            SELECT coalesce(device, -1), freed_ns, -bytes, 0 FROM allocations WHERE freed_ns NOT NULL)
      WINDOW so_far AS (PARTITION BY device ORDER BY time_ns))
WINDOW so_far AS (PARTITION BY device ORDER BY time_ns)

-- name: list_staged_levels
-- The columns of `memory_levels`, for each change.
SELECT device, time_ns - ?2, live_bytes, peak_bytes, NULL, NULL, NULL, NULL FROM (
    SELECT *, max(live_bytes) OVER so_far AS peak_bytes, lag(live_bytes) OVER so_far AS before
    FROM level_events WHERE process = ?1
    WINDOW so_far AS (PARTITION BY device ORDER BY time_ns, rowid))
WHERE live_bytes IS NOT before

-- name: list_staged_launches
SELECT id, activity_id, duration_ns, process FROM counter_launches
JOIN counter_processes ON launch_id = id WHERE ?1 IN (process, -1) ORDER BY id

-- name: list_staged_counters
SELECT ?2, metric, value, unit FROM counters WHERE launch_id = ?1

-- name: has_device
SELECT 1 FROM devices WHERE device = ?
