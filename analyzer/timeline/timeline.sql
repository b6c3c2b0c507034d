-- name: timeline_calls
SELECT thread, start_ns, duration_ns, kind, api_id, stack_id,
    CASE WHEN result != 0 THEN 'Failed with '
        || coalesce((SELECT name FROM results WHERE code = result), 'error ' || result) || '.' END
FROM calls
UNION ALL
SELECT thread, start_ns, NULL, NULL, api_id, stack_id, 'Had not returned at the last commit.'
FROM open_calls

-- name: timeline_ranges
SELECT thread, start_ns, duration_ns, kind, range_id FROM ranges WHERE kind != @RANGE_FUNCTION@

-- name: name_of_thread
SELECT name FROM threads WHERE thread = ?

-- name: name_of_stream
SELECT name FROM streams WHERE stream = ? AND device = ?
