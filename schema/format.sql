-- name: replace_codes
-- The rows follow this statement, and the next.
DELETE FROM codes;
INSERT INTO codes (enumeration, value, name)

-- name: shadow_codes
DROP VIEW IF EXISTS temp.codes;
CREATE TEMP TABLE codes (
    enumeration TEXT, value INTEGER, name TEXT, PRIMARY KEY (enumeration, value)) WITHOUT ROWID;
INSERT INTO temp.codes (enumeration, value, name)

-- name: drop_unread_tables
-- Format 1's cache of an analysis, which only the build that wrote it could read.
DROP TABLE IF EXISTS stored_digest
