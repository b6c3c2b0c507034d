-- name: first_operations
SELECT * FROM profiling_data LIMIT ?

-- name: has_more_operations
SELECT EXISTS (SELECT 1 FROM profiling_data LIMIT 1 OFFSET ?)
