-- name: mark_captured_collectives
UPDATE collective_calls SET is_captured = 1 WHERE id >= ? AND library_call_id = ?

-- name: drop_simulated_collectives
DELETE FROM collective_calls WHERE id >= ? AND library_call_id = ?
