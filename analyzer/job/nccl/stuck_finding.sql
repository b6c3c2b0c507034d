-- name: evidence_stuck
SELECT s.rank, sequence, c.function, bytes, peer, file, line FROM collective_calls c JOIN communicators m ON m.id = communicator_id AND m.session_id = c.session_id JOIN sessions s ON s.session_id = c.session_id LEFT JOIN call_sites p ON p.stack_id = c.stack_id AND p.session_id = c.session_id WHERE m.name = %Q AND sequence BETWEEN %lld AND %lld ORDER BY sequence, s.rank
