-- name: frames_of_python_stack
SELECT file_id, function_id, line FROM python_frames WHERE stack_id = ? ORDER BY depth

-- name: text_of_name
SELECT text FROM names WHERE id = ?

-- name: python_part
SELECT python_stack_id FROM stacks WHERE id = ?
