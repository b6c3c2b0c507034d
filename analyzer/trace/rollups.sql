-- name: read_rollups
SELECT activity_id, start_ns, end_ns, calls, bytes, timed_bytes, timed_calls, total_ns, min_ns,
    max_ns, squared_deviations, histogram
FROM operation_rollups ORDER BY start_ns
