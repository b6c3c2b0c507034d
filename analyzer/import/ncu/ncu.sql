-- name: create_ncu_tables
CREATE TABLE ncu_launches (id INTEGER PRIMARY KEY, process, name, device, grid, block, capability);
CREATE TABLE ncu_cells (
    launch, metric, unit, text, line, PRIMARY KEY (launch, metric)) WITHOUT ROWID;

-- name: list_ncu_launches
SELECT * FROM ncu_launches

-- name: list_ncu_cells
SELECT metric, unit, text, line FROM ncu_cells WHERE launch = ?
