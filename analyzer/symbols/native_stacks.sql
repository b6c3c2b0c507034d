-- name: frames_of_native_stack
SELECT module_id, address FROM frames WHERE stack_id = ? ORDER BY depth

-- name: launched_kernels
SELECT text FROM names WHERE id IN (SELECT name_id FROM activities WHERE kind = @OPERATION_KERNEL@)
