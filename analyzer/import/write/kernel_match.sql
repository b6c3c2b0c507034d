-- name: list_session_kernels
SELECT a.id, a.device, name_id, text, d.name, grid_x, grid_y, grid_z, block_x, block_y, block_z
FROM activities a JOIN names n ON n.id = name_id LEFT JOIN devices d USING (device)
WHERE kind = @OPERATION_KERNEL@ ORDER BY a.id
