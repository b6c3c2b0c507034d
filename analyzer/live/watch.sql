-- name: watch_session
SELECT source, command, host, timing_mode, pid, rank, clean_exit,
    coalesce(end_ns, 0), complete_ns, origin_ns + epoch_offset_ns + end_ns, operations_dropped
FROM session

-- name: watch_operations
SELECT id, flags & @OPERATION_PENDING@, activity_id, call_ns, start_ns,
    flags & @OPERATION_REFUSED@ = 0, duration_ns NOT NULL, duration_ns, bytes,
    CASE WHEN duration_ns NOT NULL THEN bytes END, flags & @OPERATION_PENDING@ != 0
FROM operations WHERE id BETWEEN ?1 AND ?2 ORDER BY id

-- name: watch_count_operations
SELECT count(*) FROM operations WHERE id BETWEEN ?1 AND ?2

-- name: watch_rollups
-- The recorder adds to a roll-up for ten seconds. Three times that leaves it a margin.
SELECT id, start_ns > (SELECT end_ns - 30e9 FROM session WHERE NOT clean_exit), activity_id, start_ns,
    NULL, calls, timed_calls, total_ns, bytes, timed_bytes, 0
FROM operation_rollups WHERE id BETWEEN ?1 AND ?2 ORDER BY id

-- name: watch_count_rollups
SELECT count(*) FROM operation_rollups WHERE id BETWEEN ?1 AND ?2

-- name: watch_activity
SELECT kind, device, text FROM activities a JOIN names n ON n.id = name_id WHERE a.id = ?

-- name: watch_devices
SELECT device FROM devices d WHERE EXISTS (SELECT 1 FROM memory_levels WHERE device = d.device)

-- name: watch_levels
SELECT m.live_bytes, m.peak_bytes,
    (SELECT utilization FROM gpu_samples WHERE device = ?1 ORDER BY end_ns DESC LIMIT 1)
FROM (SELECT 1) LEFT JOIN (
    SELECT live_bytes, peak_bytes FROM memory_levels WHERE device = ?1 ORDER BY time_ns DESC LIMIT 1) m

-- name: watch_open_call
SELECT text, start_ns FROM open_calls JOIN names n ON n.id = api_id ORDER BY start_ns LIMIT 1
