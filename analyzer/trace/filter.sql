-- name: filter_create
CREATE TEMP TABLE filter AS
SELECT coalesce(start_ns + ?1, -9e18) AS since_ns, coalesce(start_ns + ?2, 9e18) AS until_ns,
    ?3 AS device, ?4 AS range, ?5 AS kernel
FROM (SELECT coalesce(start_ns, (SELECT min(coalesce(call_ns, start_ns)) FROM stored_operations), 0)
    AS start_ns FROM session)

-- name: filter_tables
CREATE TEMP TABLE chosen_activities (id INTEGER PRIMARY KEY);
INSERT INTO chosen_activities
SELECT a.id FROM filter f, activities a JOIN names n ON n.id = a.name_id
WHERE (f.device IS NULL OR a.device = f.device)
    AND (f.kernel IS NULL OR instr(n.text, f.kernel) OR n.text GLOB f.kernel);

CREATE TEMP TABLE chosen_ranges (id INTEGER PRIMARY KEY);
INSERT INTO chosen_ranges
SELECT id FROM filter f, range_paths
WHERE f.range IS NULL OR instr('/' || path || '/', '/' || f.range || '/')
    OR '/' || path || '/' GLOB '*/' || f.range || '/*';

CREATE TEMP VIEW operations AS
SELECT o.* FROM filter f CROSS JOIN stored_operations o
WHERE coalesce(start_ns, call_ns, 0) >= since_ns AND coalesce(start_ns, call_ns, 0) < until_ns
    AND activity_id IN chosen_activities AND (f.range IS NULL OR range_id IN chosen_ranges);

CREATE TEMP VIEW excluded_operations AS
SELECT * FROM stored_operations m WHERE NOT EXISTS (SELECT 1 FROM temp.operations WHERE id = m.id);

CREATE TEMP VIEW calls AS
SELECT c.* FROM filter f CROSS JOIN stored_calls c
WHERE start_ns >= since_ns AND start_ns < until_ns
    AND (f.range IS NULL OR range_id IN chosen_ranges);

CREATE TEMP VIEW excluded_calls AS
SELECT * FROM stored_calls m WHERE NOT EXISTS (SELECT 1 FROM temp.calls WHERE id = m.id);

CREATE TEMP VIEW ranges AS
SELECT r.* FROM filter f CROSS JOIN stored_ranges r
WHERE start_ns + coalesce(duration_ns, 9e18) >= since_ns AND start_ns < until_ns
    AND range_id IN chosen_ranges;

CREATE TEMP VIEW allocations AS
SELECT a.* FROM filter f CROSS JOIN stored_allocations a
WHERE allocated_ns >= since_ns AND allocated_ns < until_ns
    AND (f.device IS NULL OR a.device = f.device)
    AND (f.range IS NULL OR range_id IN chosen_ranges);

-- A roll-up has no range, and belongs to the moment at which it starts.
CREATE TEMP VIEW operation_rollups AS
SELECT r.* FROM filter f CROSS JOIN stored_operation_rollups r
WHERE start_ns >= since_ns AND start_ns < until_ns AND activity_id IN chosen_activities
    AND f.range IS NULL;

CREATE TEMP VIEW call_rollups AS
SELECT r.* FROM filter f CROSS JOIN stored_call_rollups r
WHERE start_ns >= since_ns AND start_ns < until_ns AND f.range IS NULL;

CREATE TEMP VIEW device_rollups AS
SELECT r.* FROM filter f CROSS JOIN stored_device_rollups r
WHERE start_ns >= since_ns AND start_ns < until_ns AND (f.device IS NULL OR r.device = f.device)
    AND f.range IS NULL AND f.kernel IS NULL;
