-- name: counters_launches
SELECT id, activity_id, duration_ns FROM counter_launches ORDER BY id

-- name: counters_value
SELECT value FROM counters WHERE launch_id = ? AND metric = ?
