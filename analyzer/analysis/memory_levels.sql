-- name: memory_devices
WITH RECURSIVE used(device) AS (
    SELECT min(device) FROM memory_levels WHERE device >= 0
    UNION ALL
    SELECT (SELECT min(device) FROM memory_levels WHERE device > used.device) FROM used
    WHERE device IS NOT NULL)
SELECT device FROM used WHERE device = coalesce(?1, device)

-- name: memory_level_at
SELECT live_bytes, peak_bytes, allocations, deallocations, pool_requests, pool_hits
FROM memory_levels WHERE device = ?1 AND time_ns <= ?2 ORDER BY time_ns DESC LIMIT 1

-- name: memory_highest_level
SELECT max(live_bytes) FROM memory_levels WHERE device = ?1 AND time_ns BETWEEN ?2 AND ?3
