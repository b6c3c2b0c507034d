-- What the rules read from a session beyond what its trace holds.

-- name: long_ranges
SELECT range_id, start_ns, duration_ns, kind, thread FROM ranges
WHERE duration_ns >= 250000 AND start_ns < ?2 AND start_ns + duration_ns > ?1

-- name: result_text
SELECT coalesce(name, 'error ' || ?1) FROM (SELECT 1) LEFT JOIN results ON code = ?1

-- name: oldest_open_call
SELECT coalesce((SELECT api FROM call_sites WHERE stack_id = c.stack_id), n.text),
    location(stack_id, range_id), start_ns
FROM open_calls c JOIN names n ON n.id = api_id
WHERE start_ns IS NOT NULL AND n.text IS NOT NULL ORDER BY start_ns LIMIT 1

-- name: watched_memories
SELECT DISTINCT device FROM memory_levels WHERE device = coalesce(?1, device)

-- name: least_live_bytes
SELECT min(live_bytes) FROM memory_levels WHERE device = ?1 AND time_ns < ?3
    AND time_ns >= coalesce(
        (SELECT max(time_ns) FROM memory_levels WHERE device = ?1 AND time_ns <= ?2), ?2)

-- name: leaks
SELECT location(stack_id, range_id), count(*), total(bytes), total(total(bytes)) OVER ()
FROM allocations
WHERE coalesce(device, -1) = ?1 AND allocated_ns BETWEEN ?2 AND ?3
    AND (freed_ns IS NULL OR freed_ns > ?3)
GROUP BY 1 ORDER BY 3 DESC

-- name: is_growth_cached
-- PyTorch's profiler gives no allocations, only the size of the cache.
SELECT coalesce(2 * total(bytes * is_cached(stack_id, kind)) > nullif(total(bytes), 0),
    (SELECT source = 'kineto' FROM session))
FROM allocations
WHERE coalesce(device, -1) = ?1 AND allocated_ns BETWEEN ?2 AND ?3
    AND (freed_ns IS NULL OR freed_ns > ?3)
