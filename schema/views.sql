-- The public views of every session file. They need no extension. format.c lists them.

-- name: sessions
SELECT session_id, source, command, host, pid, rank, world_size,
    strftime('%Y-%m-%dT%H:%M:%S', (epoch_ns + start_ns) / 1000000000, 'unixepoch')
        || printf('.%09dZ', (epoch_ns + start_ns) % 1000000000) AS start_time,
    strftime('%Y-%m-%dT%H:%M:%S', (epoch_ns + end_ns) / 1000000000, 'unixepoch')
        || printf('.%09dZ', (epoch_ns + end_ns) % 1000000000) AS end_time,
    clean_exit, timing_mode, driver_version, operations_seen, operations_timed, operations_dropped,
    (SELECT json_group_object(name, value) FROM properties WHERE kind = 'tag') AS tags
FROM (SELECT *, origin_ns + epoch_offset_ns AS epoch_ns FROM session)

-- name: profiling_data
SELECT s.session_id,
    CASE a.kind WHEN @OPERATION_KERNEL@ THEN 'kernel' WHEN @OPERATION_COPY@ THEN 'copy'
        WHEN @OPERATION_MEMSET@ THEN 'memset' ELSE 'graph' END AS kind,
    (SELECT text FROM names WHERE id = a.name_id) AS kernel_name,
    s.accelerator_type,
    strftime('%Y-%m-%dT%H:%M:%S', (s.epoch_ns + o.call_ns) / 1000000000, 'unixepoch')
        || printf('.%09dZ', (s.epoch_ns + o.call_ns) % 1000000000) AS timestamp,
    strftime('%Y-%m-%dT%H:%M:%S', (s.epoch_ns + o.start_ns) / 1000000000, 'unixepoch')
        || printf('.%09dZ', (s.epoch_ns + o.start_ns) % 1000000000) AS start_time,
    strftime('%Y-%m-%dT%H:%M:%S', (s.epoch_ns + o.start_ns + o.duration_ns) / 1000000000, 'unixepoch')
        || printf('.%09dZ', (s.epoch_ns + o.start_ns + o.duration_ns) % 1000000000) AS end_time,
    s.origin_ns + o.start_ns AS start_ns,
    s.origin_ns + o.start_ns + o.duration_ns AS end_ns,
    o.duration_ns AS execution_time_ns,
    o.duration_ns / 1e6 AS execution_time_ms,
    CASE WHEN o.duration_ns IS NOT NULL THEN 'timed' WHEN o.flags & @OPERATION_PENDING@ THEN 'pending'
        ELSE 'untimed' END AS timing,
    o.result = 0 AS success,
    o.result,
    (SELECT name FROM results WHERE code = o.result AND code != 0) AS error,
    (SELECT description FROM results WHERE code = o.result AND code != 0) AS error_message,
    (SELECT live_bytes FROM memory_levels m WHERE m.device = a.device AND m.time_ns <= o.call_ns
     ORDER BY m.time_ns DESC LIMIT 1) AS memory_usage_bytes,
    (SELECT json_object('live_bytes', live_bytes, 'peak_bytes', peak_bytes)
     FROM memory_levels m WHERE m.device = a.device AND m.time_ns <= o.call_ns
     ORDER BY m.time_ns DESC LIMIT 1) AS memory_usage,
    (SELECT CASE WHEN c.start_ns <= o.call_ns THEN c.utilization END
     FROM cpu_samples c WHERE c.end_ns >= o.call_ns ORDER BY c.end_ns LIMIT 1) AS cpu_utilization,
    (SELECT CASE WHEN c.start_ns <= o.call_ns THEN json_object(
        'interval_ns', c.end_ns - c.start_ns, 'user_ns', user_ns, 'system_ns', system_ns,
        'voluntary_switches', voluntary_switches, 'involuntary_switches', involuntary_switches,
        'minor_faults', minor_faults, 'major_faults', major_faults) END
     FROM cpu_samples c WHERE c.end_ns >= o.call_ns ORDER BY c.end_ns LIMIT 1) AS cpu_usage,
    (SELECT CASE WHEN g.start_ns <= coalesce(o.start_ns, o.call_ns) THEN g.utilization END
     FROM gpu_samples g WHERE g.device = a.device AND g.end_ns >= coalesce(o.start_ns, o.call_ns)
     ORDER BY g.end_ns LIMIT 1) AS gpu_utilization,
    1e9 * CASE a.kind
        WHEN @OPERATION_KERNEL@ THEN 1.0 * grid_x * grid_y * grid_z * block_x * block_y * block_z
        ELSE o.bytes END / o.duration_ns AS throughput_ops_per_second,
    a.device, o.stream, o.thread, o.bytes, a.direction,
    (SELECT path FROM range_paths WHERE id = o.range_id) AS range,
    -- Patching an empty object drops the keys whose values are NULL.
    json_patch('{}', json_object(
        'entry_point', (SELECT text FROM names WHERE id = a.api_id),
        'grid', json(CASE WHEN grid_x NOT NULL THEN json_array(grid_x, grid_y, grid_z) END),
        'block', json(CASE WHEN block_x NOT NULL THEN json_array(block_x, block_y, block_z) END),
        'cluster', json(
            CASE WHEN cluster_x NOT NULL THEN json_array(cluster_x, cluster_y, cluster_z) END),
        'registers', a.registers,
        'static_shared_bytes', a.static_shared_bytes,
        'dynamic_shared_bytes', a.dynamic_shared_bytes,
        'source_memory', a.source_memory,
        'target_memory', a.target_memory,
        'graph_id', a.graph_id,
        'kernels', json(nullif((
            SELECT json_group_array(json_object('name', n.text, 'nodes', k.nodes))
            FROM graph_kernels k JOIN activities b ON b.id = k.activity_id
            JOIN names n ON n.id = b.name_id WHERE k.graph_id = a.graph_id), '[]')),
        'call_site', json((
            SELECT json_object('api', api, 'function', function, 'file', file, 'line', line,
                               'module', module, 'address', address)
            FROM call_sites WHERE stack_id = o.stack_id)),
        'flags', json((
            SELECT json_group_array(name) FROM codes
            WHERE enumeration = 'operation_flag' AND value <= o.flags
                AND o.flags & value & ~(@OPERATION_PENDING@ | @OPERATION_OPENS_OPERATOR@))))) AS metadata,
    json_object(
        'host_call_ns', o.call_duration_ns,
        'queue_delay_ns', max(0, o.start_ns - o.call_ns - o.call_duration_ns),
        'gbps', 1.0 * o.bytes / o.duration_ns,
        'occupancy', a.occupancy) AS performance_metrics,
    p.file, p.line, p.function, p.operator, p.shapes, p.package_file, p.package_line,
    p.package_function
FROM (SELECT *, origin_ns + epoch_offset_ns AS epoch_ns FROM session) s
CROSS JOIN operations o
CROSS JOIN activities a ON a.id = o.activity_id
LEFT JOIN call_sites p ON p.stack_id = o.stack_id

-- name: kernel_summary
-- A launch that the driver refused never ran: it is in api_errors, not here.
SELECT (SELECT session_id FROM session) AS session_id, n.text AS kernel_name,
    sum(calls) AS calls, sum(timed_calls) AS timed_calls, sum(total_ns) AS total_ns,
    min(min_ns) AS min_ns, max(max_ns) AS max_ns,
    1.0 * sum(total_ns) / sum(timed_calls) AS average_ns
FROM (SELECT activity_id, count(*) AS calls, count(duration_ns) AS timed_calls,
          sum(duration_ns) AS total_ns, min(duration_ns) AS min_ns, max(duration_ns) AS max_ns
      FROM operations WHERE flags & @OPERATION_REFUSED@ = 0 GROUP BY activity_id
      UNION ALL
      SELECT activity_id, calls, timed_calls, total_ns, min_ns, max_ns FROM operation_rollups) t
JOIN activities a ON a.id = t.activity_id AND a.kind = @OPERATION_KERNEL@
JOIN names n ON n.id = a.name_id
GROUP BY n.text

-- name: api_errors
SELECT (SELECT session_id FROM session) AS session_id, n.text AS api,
    coalesce(r.name, 'error ' || t.result) AS error, sum(calls) AS count
FROM (SELECT api_id, result, 1 AS calls FROM calls WHERE result != 0
      UNION ALL
      SELECT api_id, result, calls FROM call_rollups WHERE result != 0) t
JOIN names n ON n.id = t.api_id
LEFT JOIN results r ON r.code = t.result
GROUP BY n.text, t.result
