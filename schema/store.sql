-- name: set_command
UPDATE session SET command = ?
