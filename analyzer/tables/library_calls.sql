-- name: has_stored_rollups
-- Only under a filter, which hides them.
SELECT EXISTS (SELECT 1 FROM stored_operation_rollups)
