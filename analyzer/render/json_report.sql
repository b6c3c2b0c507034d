-- name: first_operations
SELECT * FROM profiling_data LIMIT ?
