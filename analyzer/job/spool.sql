-- name: create_spool
CREATE TABLE details (id INTEGER PRIMARY KEY, run BLOB, step BLOB, collectives BLOB);

-- name: add_to_spool
INSERT INTO details (run, step, collectives) VALUES (?, ?, ?)

-- name: read_spooled_workloads
SELECT run, step FROM details WHERE id = ?

-- name: read_spooled_collectives
SELECT collectives FROM details WHERE id = ?
