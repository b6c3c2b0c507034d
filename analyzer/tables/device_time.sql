-- name: folded_device_time
SELECT min(start_ns), max(end_ns), sum(busy_ns) FROM device_rollups WHERE device IS ? GROUP BY device
