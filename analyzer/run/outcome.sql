-- name: describe_outcome
SELECT clean_exit, host, pid, operations_seen, operations_timed, operations_dropped, world_size
FROM session

-- name: first_failed_call
SELECT n.text, coalesce(r.name, 'error ' || c.result)
FROM calls c JOIN names n ON n.id = c.api_id LEFT JOIN results r ON r.code = c.result
WHERE c.result != 0 ORDER BY c.start_ns LIMIT 1

-- name: outcome_notes
SELECT text FROM notes WHERE topic IN ('coverage', 'control', 'storage')
