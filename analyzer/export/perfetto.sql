-- name: describe_for_trace
SELECT session_id, source, accelerator_type, command, host, timing_mode,
    nullif(clock, 'events') AS clock, pid, rank, world_size,
    driver_version, clean_exit, row_cost_ns, origin_ns, epoch_offset_ns, start_ns, end_ns,
    (SELECT sum(calls) FROM operation_rollups)
FROM session

-- name: find_trace_start
-- A session's earliest moment may be a range or a device's start, a little before its own.
SELECT min(time_ns) FROM (
    SELECT start_ns AS time_ns FROM session
    UNION ALL SELECT min(min(coalesce(call_ns, start_ns), coalesce(start_ns, call_ns))) FROM operations
    UNION ALL SELECT min(start_ns) FROM calls
    UNION ALL SELECT min(start_ns) FROM ranges)

-- name: list_trace_devices
SELECT device, name, uuid FROM devices

-- name: list_trace_ranges
SELECT kind, name, thread, start_ns, duration_ns
FROM ranges JOIN range_paths p ON p.id = range_id
ORDER BY start_ns, duration_ns DESC NULLS FIRST, kind, ranges.id

-- name: list_trace_calls
-- Operations share a call when a graph launch submitted them, and a failed call may be in both
-- tables. "operation" is an operation's id, or NULL for a call that submitted none.
-- Where an imported site names an operator, the operator's own event says that part.
SELECT text, thread, start_ns, duration_ns, result,
    s.file || '(' || s.line || '): ' || coalesce(iif(
        EXISTS (SELECT 1 FROM frames) OR NOT instr(s.function, ' in '),
        s.function, substr(s.function, instr(s.function, ' in ') + 4)), ''),
    operation, s.api, kind, s.operator, s.shapes, nullif(s.is_backward, 0)
FROM (SELECT api_id, thread, start_ns, duration_ns, max(result) AS result,
          max(stack_id) AS stack_id, min(operation) AS operation, max(kind) AS kind
      FROM (SELECT api_id, thread, call_ns AS start_ns, coalesce(call_duration_ns, 0) AS duration_ns,
                0 AS result, stack_id, o.id AS operation, NULL AS apart, NULL AS kind
            FROM operations o JOIN activities a ON a.id = activity_id WHERE call_ns NOT NULL
            UNION ALL
            SELECT api_id, thread, start_ns, duration_ns, result, stack_id, NULL,
                iif(kind != @CALL_LOST@ AND api_id IN (SELECT api_id FROM activities), NULL, id), kind
            FROM calls)
      GROUP BY start_ns, duration_ns, thread, api_id, apart)
LEFT JOIN names ON names.id = api_id
LEFT JOIN call_sites s USING (stack_id)

-- name: list_trace_operations
SELECT o.id, activity_id, stream, thread, call_ns, start_ns, duration_ns, o.bytes, flags, result,
    correlation, stack_id, kind, device, text, direction, source_memory, target_memory, graph_id, registers,
    static_shared_bytes, dynamic_shared_bytes, occupancy, is_collective,
    grid_x, grid_y, grid_z, block_x, block_y, block_z,
    s.file || '(' || s.line || '): ' || coalesce(s.function, ''), s.operator, s.shapes,
    nullif(s.is_backward, 0), l.library AS library, l.function AS "library function",
    l.data_type AS "data type", l.communicator AS communicator, library_call_id AS "library call",
    i.sequence AS sequence, l.m AS m, l.n AS n, l.k AS k, l.batch AS batch, l.flops AS flops,
    l.bytes AS "library bytes", l.ranks AS ranks
FROM (SELECT o.id, activity_id, stream, thread, call_ns, start_ns, duration_ns, bytes, flags, result,
          iif(call_ns IS NULL, o.id, min(o.id) OVER (
              PARTITION BY call_ns, coalesce(call_duration_ns, 0), thread, api_id)) AS correlation,
          stack_id, library_call_id
      FROM operations o JOIN activities a ON a.id = activity_id
      ORDER BY start_ns, duration_ns LIMIT -1) o
CROSS JOIN activities a ON a.id = activity_id
CROSS JOIN names ON names.id = name_id
LEFT JOIN call_sites s USING (stack_id)
LEFT JOIN library_invocations i ON i.id = library_call_id
LEFT JOIN library_signatures l ON l.id = i.signature_id

-- name: find_last_operation
SELECT coalesce(max(id), 0) FROM main.operations

-- name: list_trace_memory
SELECT device, time_ns, live_bytes FROM memory_levels
