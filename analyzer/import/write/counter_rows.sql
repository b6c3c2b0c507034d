-- name: list_staged_launches
SELECT id, activity_id, duration_ns, process FROM counter_launches
JOIN counter_processes ON launch_id = id WHERE ?1 IN (process, -1) ORDER BY id

-- name: where_counters_of_launch
WHERE launch_id = ?
