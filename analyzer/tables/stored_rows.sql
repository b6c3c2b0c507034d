-- name: table_unfinished_operations
SELECT CASE WHEN flags & @OPERATION_SUSPECT@ THEN 'suspect' ELSE 'pending' END, n.text,
    location(stack_id, range_id), a.device, stream, count(*),
    (SELECT end_ns FROM session) - min(call_ns)
FROM operations o JOIN activities a ON a.id = activity_id JOIN names n ON n.id = a.name_id
WHERE flags & (@OPERATION_SUSPECT@ | @OPERATION_PENDING@) AND duration_ns IS NULL
GROUP BY 1, 2, 3, 4, 5 ORDER BY min(call_ns)

-- name: table_open_calls
SELECT 'call', coalesce((SELECT api FROM call_sites WHERE stack_id = c.stack_id), n.text),
    location(stack_id, range_id), NULL, NULL, count(*), (SELECT end_ns FROM session) - min(start_ns)
FROM open_calls c JOIN names n ON n.id = api_id GROUP BY 2, 3 ORDER BY min(start_ns)

-- name: table_memory_use
SELECT CASE WHEN device < 0 THEN 'pinned host' ELSE 'device ' || device END, nullif(device, -1),
    live_bytes, peak_bytes, (SELECT memory_bytes FROM devices d WHERE d.device = m.device),
    allocations, deallocations, 1.0 * pool_hits / pool_requests,
    CASE (SELECT source FROM session) WHEN 'kineto' THEN live_bytes ELSE (
        SELECT CAST(nullif(total(bytes), 0) AS INTEGER) FROM main.allocations a
        WHERE coalesce(a.device, -1) = m.device AND freed_ns IS NULL AND is_cached(stack_id, kind))
    END
FROM (SELECT *, max(time_ns) FROM memory_levels GROUP BY device) m ORDER BY device < 0, device

-- name: table_live_allocations
SELECT location(stack_id, range_id), kind, device, count(*), CAST(total(bytes) AS INTEGER)
FROM allocations WHERE freed_ns IS NULL AND NOT is_cached(stack_id, kind)
GROUP BY 1, 2, 3 ORDER BY 5 DESC

-- name: table_resource_use
SELECT 'CPU', NULL, count(*), total(utilization * (end_ns - start_ns)) / total(end_ns - start_ns),
    max(utilization), NULL, NULL, NULL, NULL, NULL
FROM cpu_samples GROUP BY 1
UNION ALL
SELECT 'device ' || device, device, count(*), avg(utilization), max(utilization),
    max(memory_used_bytes), avg(sm_clock_mhz), avg(power_mw) / 1000, max(temperature_c),
    -- Power cap, hardware and thermal slowdowns, and the power brake; not idleness or set clocks.
    avg(throttle_reasons & 236 != 0)
FROM gpu_samples GROUP BY device
