-- name: complete_imported_site
-- A recording finds the runtime call in its native frames. Some traces give a line no function.
UPDATE call_sites SET api = ?, function = nullif(function, '') WHERE stack_id = ?
