-- name: launch_key
SELECT group_concat(value, ' ') FROM (
    SELECT value FROM properties
    WHERE kind = 'environment' AND instr(?, ' ' || name || ' ') AND value != 'none' ORDER BY name)

-- name: has_digest
SELECT count(*) FROM main.sqlite_master WHERE name = 'stored_digest' AND type = 'table'

-- name: read_digest
SELECT stamp, bytes FROM main.stored_digest LIMIT 1

-- name: replace_digest
DROP TABLE IF EXISTS stored_digest;
CREATE TABLE stored_digest (stamp INTEGER NOT NULL, bytes BLOB NOT NULL);

-- name: digest_progress
SELECT coalesce(end_ns, 0), operations_seen, (SELECT count(*) FROM main.counter_launches)
FROM main.session

-- name: create_spool
CREATE TABLE details (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);

-- name: read_spool
SELECT bytes FROM details WHERE id = ?
