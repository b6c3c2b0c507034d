-- name: rank_communicators
SELECT name, NULL, NULL, ranks, rank,
    coalesce((SELECT calls FROM (SELECT communicator_id, count(*) AS calls FROM collective_calls
                                 WHERE is_captured GROUP BY 1) WHERE communicator_id = m.id), 0),
    NULL, NULL, 0, NULL, is_whole, 0
FROM communicators m WHERE name NOT NULL

-- name: rank_recent_calls
-- A host runs no more than about a thousand launches ahead of its device.
WITH pending AS MATERIALIZED (
    SELECT library_call_id FROM operations
    WHERE flags & @OPERATION_PENDING@ AND duration_ns IS NULL AND library_call_id NOT NULL),
chosen AS (
    SELECT * FROM (SELECT id FROM collective_calls ORDER BY id DESC LIMIT 1024)
    UNION SELECT max(id) FROM collective_calls WHERE sequence NOT NULL
    GROUP BY communicator_id, peer, function = 'send')
SELECT name, function, location(stack_id, range_id), ranks, rank, 0, bytes, peer, sequence,
    (SELECT end_ns FROM session) - call_ns, 0, library_call_id IN pending
FROM collective_calls c JOIN communicators m ON m.id = communicator_id
WHERE c.id IN chosen AND sequence > 0 AND name NOT NULL ORDER BY c.id

-- name: rank_last_place
SELECT coalesce((SELECT location(stack_id, range_id) FROM open_calls ORDER BY start_ns LIMIT 1),
    (SELECT location(stack_id, range_id) FROM (
        SELECT * FROM (SELECT stack_id, range_id, call_ns FROM operations ORDER BY id DESC LIMIT 256)
        UNION ALL SELECT * FROM (
            SELECT stack_id, range_id, start_ns FROM calls WHERE kind = @CALL_SYNC@
            ORDER BY id DESC LIMIT 256)
        UNION ALL SELECT * FROM (
            SELECT stack_id, range_id, call_ns FROM collective_calls ORDER BY id DESC LIMIT 1)
        ORDER BY call_ns DESC LIMIT 1)))

-- name: rank_blocker
SELECT n.text, location(stack_id, range_id) FROM (
    SELECT * FROM operations WHERE flags & @OPERATION_PENDING@ AND duration_ns IS NULL
    ORDER BY call_ns LIMIT 1) o
JOIN activities a ON a.id = activity_id JOIN names n ON n.id = name_id
WHERE kind = @OPERATION_KERNEL@ AND NOT EXISTS (
    SELECT 1 FROM library_invocations i JOIN library_signatures s ON s.id = signature_id
    WHERE i.id = o.library_call_id AND library = 'nccl')
