-- name: has_collectives
SELECT EXISTS (SELECT 1 FROM collective_calls)
    OR EXISTS (SELECT 1 FROM library_signatures WHERE library = 'nccl')

-- name: collective_calls
-- The recorder's calls, and then those that are known only by their operations, as an import's are.
-- A filter, ?1, keeps the calls whose operations pass it. A first call may copy to set itself up.
WITH invocations AS MATERIALIZED (
    SELECT i.id, sequence, function, communicator, ranks, bytes
    FROM library_invocations i JOIN library_signatures s ON s.id = signature_id
    WHERE library = 'nccl'),
times AS MATERIALIZED (
    SELECT library_call_id AS id, CASE WHEN count(*) = count(duration_ns) THEN
        CASE WHEN max(kind = @OPERATION_KERNEL@)
        THEN total(duration_ns) FILTER (WHERE kind = @OPERATION_KERNEL@)
        ELSE total(duration_ns) END END AS ns
    FROM operations JOIN activities a ON a.id = activity_id
    WHERE library_call_id IN (SELECT id FROM invocations) AND kind != @OPERATION_MEMSET@
        AND flags & @OPERATION_REFUSED@ = 0
    GROUP BY 1)
SELECT library_call_id, function, m.name, m.ranks, bytes, sequence, t.ns, m.rank, peer,
    m.is_whole IS 1
FROM collective_calls c LEFT JOIN communicators m ON m.id = communicator_id
LEFT JOIN times t ON t.id = library_call_id
WHERE is_captured IS NULL AND (t.id NOT NULL OR NOT ?1)
UNION ALL
SELECT id, function, communicator,
    coalesce(ranks, (SELECT max(ranks) FROM communicators WHERE name = communicator)), bytes,
    sequence, ns, NULL, NULL, 0
FROM invocations JOIN times USING (id)
WHERE id NOT IN (SELECT library_call_id FROM collective_calls WHERE library_call_id NOT NULL)
ORDER BY 1

-- name: replayed_collectives
WITH nodes AS MATERIALIZED (
    SELECT graph_id, library_calls, function, communicator, ranks, bytes
    FROM library_signatures s JOIN graph_nodes ON s.id = signature_id
    WHERE library = 'nccl' AND library_calls > 0),
graphs AS MATERIALIZED (
    SELECT id, graph_id FROM activities WHERE graph_id IN (SELECT graph_id FROM nodes)),
replays AS (
    SELECT graph_id, total(calls) AS calls FROM (
        SELECT activity_id, 1 AS calls FROM operations WHERE flags & @OPERATION_REFUSED@ = 0
        UNION ALL SELECT activity_id, calls FROM operation_rollups)
    JOIN graphs ON id = activity_id GROUP BY 1)
SELECT NULL, function, communicator,
    coalesce(ranks, (SELECT max(ranks) FROM communicators WHERE name = communicator)), bytes,
    CAST(total(library_calls * calls) AS INTEGER),
    EXISTS (SELECT 1 FROM communicators WHERE name = communicator AND is_whole)
FROM nodes JOIN replays USING (graph_id) GROUP BY 2, 3, 4, 5
LIMIT CASE WHEN EXISTS (SELECT 1 FROM nodes) THEN -1 ELSE 0 END
