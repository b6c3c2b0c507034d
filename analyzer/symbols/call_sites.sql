-- name: unnamed_frames
-- A stored site with a module and no function gets another try: its file may be here now.
SELECT f.stack_id, m.path, m.build_id, f.address
FROM frames f LEFT JOIN modules m ON m.id = f.module_id
WHERE f.stack_id NOT IN (SELECT stack_id FROM call_sites WHERE function NOT NULL OR module IS NULL)
ORDER BY f.stack_id, f.depth

-- name: launched_kernels
SELECT text FROM names WHERE id IN (SELECT name_id FROM activities WHERE kind = @OPERATION_KERNEL@)
