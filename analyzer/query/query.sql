-- name: prepare_scratch
PRAGMA journal_mode = OFF;
PRAGMA secure_delete = OFF;
PRAGMA temp_store = FILE;
BEGIN;
CREATE TABLE data_dictionary (
    table_name TEXT, table_description TEXT, column_name TEXT, description TEXT);

-- name: table_at_page
SELECT name FROM sqlite_master WHERE rootpage = ?
