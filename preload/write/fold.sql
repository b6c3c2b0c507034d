-- Rows are in about the order of their times, so each step looks only at a table's first rows.
-- A table's newest row always stays, so that its ids are never used again.

-- name: fold_horizon
-- The latest time that no table has more than ?1 rows before. ?2 is the last such time.
SELECT min(time_ns) FROM (
    SELECT max(call_ns) AS time_ns, count(*) AS n
    FROM (SELECT call_ns FROM operations WHERE flags & @OPERATION_PENDING@ = 0 ORDER BY id LIMIT ?1 + 1)
    UNION ALL SELECT max(start_ns), count(*) FROM (SELECT start_ns FROM calls ORDER BY id LIMIT ?1 + 1)
    UNION ALL SELECT max(start_ns), count(*)
    FROM (SELECT start_ns FROM ranges WHERE duration_ns NOT NULL ORDER BY id LIMIT ?1 + 1)
    UNION ALL SELECT max(call_ns), count(*)
    FROM (SELECT call_ns FROM dependencies ORDER BY id LIMIT ?1 + 1)
    UNION ALL SELECT max(start_ns), count(*)
    FROM (SELECT start_ns FROM host_samples ORDER BY id LIMIT ?1 + 1)
    UNION ALL SELECT max(allocated_ns), count(*)
    FROM (SELECT allocated_ns FROM allocations WHERE allocated_ns > ?2 ORDER BY id LIMIT ?1 + 1)
    UNION ALL SELECT max(end_ns), count(*)
    FROM (SELECT end_ns FROM cpu_samples WHERE end_ns > ?2 ORDER BY end_ns LIMIT ?1 / 4 + 1)
)
WHERE n > ?1 / 4

-- name: fold_last_operation
SELECT min(max(id), (SELECT max(id) - 1 FROM operations))
FROM (SELECT id, call_ns FROM operations WHERE flags & @OPERATION_PENDING@ = 0 ORDER BY id LIMIT ?1)
WHERE call_ns <= ?2

-- name: fold_operations
-- ?1 is the last id, and ?2 the interval's width. A refused operation is also a row of calls.
INSERT INTO operation_rollups (activity_id, start_ns, end_ns, calls, bytes, timed_bytes,
    timed_calls, total_ns, min_ns, max_ns, squared_deviations, histogram)
SELECT activity_id, min(call_ns), max(call_ns + call_duration_ns), count(*),
    coalesce(sum(bytes), 0), coalesce(sum(CASE WHEN duration_ns NOT NULL THEN bytes END), 0),
    count(duration_ns), sum(duration_ns), min(duration_ns), max(duration_ns),
    squared_deviations(duration_ns), histogram(duration_ns)
FROM operations WHERE id <= ?1 AND flags & (@OPERATION_PENDING@ | @OPERATION_REFUSED@) = 0
GROUP BY activity_id, call_ns / ?2

-- name: fold_intervals
SELECT a.device, o.start_ns, o.start_ns + o.duration_ns
FROM operations o JOIN activities a ON a.id = o.activity_id
WHERE o.id <= ? AND o.duration_ns NOT NULL AND a.device NOT NULL ORDER BY 1, 2

-- name: fold_drop_library_calls
-- Those of the operations up to ?1. One that has later operations too goes as a whole.
DELETE FROM library_invocations WHERE id IN (SELECT library_call_id FROM operations WHERE id <= ?1)

-- name: fold_unlink_library_calls
UPDATE operations SET library_call_id = NULL
WHERE id <= ?1 + 1024 AND (id > ?1 OR flags & @OPERATION_PENDING@) AND library_call_id NOT NULL
    AND library_call_id NOT IN (SELECT id FROM library_invocations)

-- name: fold_drop_operations
DELETE FROM operations WHERE id <= ? AND flags & @OPERATION_PENDING@ = 0

-- name: fold_last_call
SELECT min(max(id), (SELECT max(id) - 1 FROM calls))
FROM (SELECT id, start_ns FROM calls ORDER BY id LIMIT ?1) WHERE start_ns <= ?2

-- name: fold_calls
INSERT INTO call_rollups (kind, api_id, result, start_ns, end_ns, calls, total_ns)
SELECT kind, api_id, result, min(start_ns), max(start_ns + duration_ns), count(*),
    sum(duration_ns)
FROM calls WHERE id <= ?1 GROUP BY api_id, result, start_ns / ?2

-- name: fold_drop_calls
DELETE FROM calls WHERE id <= ?

-- name: fold_drop_ranges
DELETE FROM ranges WHERE start_ns <= ?2 AND id < (SELECT max(id) FROM ranges)
    AND id IN (SELECT id FROM ranges WHERE duration_ns NOT NULL ORDER BY id LIMIT ?1)

-- name: fold_drop_dependencies
DELETE FROM dependencies WHERE call_ns <= ?2
    AND id IN (SELECT id FROM dependencies ORDER BY id LIMIT ?1)
    AND id < (SELECT max(id) FROM dependencies)

-- name: drop_excess_dependencies
-- Up to ?1 of the oldest, if at least that many are beyond five for each operation and call.
DELETE FROM dependencies WHERE id < (SELECT min(id) FROM dependencies) + ?1
    AND (SELECT max(id) FROM dependencies) - (SELECT min(id) FROM dependencies) - ?1 >= 5 * (
        coalesce((SELECT max(id) FROM operations) - (SELECT min(id) FROM operations), 0)
        + coalesce((SELECT max(id) FROM calls) - (SELECT min(id) FROM calls), 0))

-- name: fold_drop_allocations
DELETE FROM allocations WHERE allocated_ns <= ?2
    AND id IN (SELECT id FROM allocations WHERE freed_ns NOT NULL ORDER BY id LIMIT ?1)

-- name: fold_drop_host_samples
DELETE FROM host_samples WHERE start_ns <= ?2
    AND id IN (SELECT id FROM host_samples ORDER BY id LIMIT ?1)

-- name: fold_drop_windows
DELETE FROM windows WHERE end_ns <= ?2 AND id < (SELECT max(id) FROM windows)
    AND id IN (SELECT id FROM windows ORDER BY id LIMIT ?1)

-- name: thin_levels
-- This and the next four leave one row for each interval of width ?3 in (?1, ?2].
DELETE FROM memory_levels
WHERE device IN (SELECT device FROM devices UNION SELECT -1) AND time_ns > ?1 AND time_ns <= ?2
    AND (device, time_ns) NOT IN (
        SELECT device, max(time_ns) FROM memory_levels
        WHERE device IN (SELECT device FROM devices UNION SELECT -1)
            AND time_ns > ?1 AND time_ns <= ?2
        GROUP BY device, time_ns / ?3)

-- name: merge_cpu_samples
INSERT OR REPLACE INTO cpu_samples (end_ns, start_ns, utilization, user_ns, system_ns,
    voluntary_switches, involuntary_switches, minor_faults, major_faults)
SELECT max(end_ns), min(start_ns), total(utilization * (end_ns - start_ns)) / total(end_ns - start_ns),
    sum(user_ns), sum(system_ns), sum(voluntary_switches), sum(involuntary_switches),
    sum(minor_faults), sum(major_faults)
FROM cpu_samples WHERE end_ns > ?1 AND end_ns <= ?2 GROUP BY end_ns / ?3 HAVING count(*) > 1

-- name: thin_cpu_samples
DELETE FROM cpu_samples WHERE end_ns > ?1 AND end_ns <= ?2 AND end_ns NOT IN (
    SELECT max(end_ns) FROM cpu_samples WHERE end_ns > ?1 AND end_ns <= ?2 GROUP BY end_ns / ?3)

-- name: merge_gpu_samples
INSERT OR REPLACE INTO gpu_samples (device, end_ns, start_ns, utilization, memory_utilization,
    memory_used_bytes, sm_clock_mhz, memory_clock_mhz, power_mw, temperature_c, throttle_reasons)
SELECT device, max(end_ns), min(start_ns), round(sum(utilization * span) / sum(span)),
    round(sum(memory_utilization * span) / sum(span)), max(memory_used_bytes),
    round(sum(sm_clock_mhz * span) / sum(span)), round(sum(memory_clock_mhz * span) / sum(span)),
    round(sum(power_mw * span) / sum(span)), max(temperature_c), any_bits(throttle_reasons)
FROM (SELECT *, 1.0 * (end_ns - start_ns) AS span FROM gpu_samples
      WHERE device IN (SELECT device FROM devices) AND end_ns > ?1 AND end_ns <= ?2)
GROUP BY device, end_ns / ?3 HAVING count(*) > 1

-- name: thin_gpu_samples
DELETE FROM gpu_samples
WHERE device IN (SELECT device FROM devices) AND end_ns > ?1 AND end_ns <= ?2
    AND (device, end_ns) NOT IN (
        SELECT device, max(end_ns) FROM gpu_samples
        WHERE device IN (SELECT device FROM devices) AND end_ns > ?1 AND end_ns <= ?2
        GROUP BY device, end_ns / ?3)

-- name: last_operation_rollup
SELECT max(id) FROM operation_rollups

-- name: merge_operation_rollups
INSERT INTO operation_rollups (activity_id, start_ns, end_ns, calls, bytes, timed_bytes,
    timed_calls, total_ns, min_ns, max_ns, squared_deviations, histogram)
SELECT activity_id, min(start_ns), max(end_ns), sum(calls), sum(bytes), sum(timed_bytes),
    sum(timed_calls), sum(total_ns), min(min_ns), max(max_ns),
    squared_deviations(timed_calls, total_ns, squared_deviations, histogram),
    histogram(timed_calls, total_ns, squared_deviations, histogram)
FROM operation_rollups WHERE id <= ?1 GROUP BY activity_id, start_ns / ?2

-- name: drop_operation_rollups
DELETE FROM operation_rollups WHERE id <= ?

-- name: last_call_rollup
SELECT max(id) FROM call_rollups

-- name: merge_call_rollups
INSERT INTO call_rollups (kind, api_id, result, start_ns, end_ns, calls, total_ns)
SELECT kind, api_id, result, min(start_ns), max(end_ns), sum(calls), sum(total_ns)
FROM call_rollups WHERE id <= ?1 GROUP BY api_id, result, start_ns / ?2

-- name: drop_call_rollups
DELETE FROM call_rollups WHERE id <= ?

-- name: last_device_rollup
SELECT max(id) FROM device_rollups

-- name: merge_device_rollups
INSERT INTO device_rollups (device, start_ns, end_ns, busy_ns)
SELECT device, min(start_ns), max(end_ns), sum(busy_ns)
FROM device_rollups WHERE id <= ?1 GROUP BY device, start_ns / ?2

-- name: drop_device_rollups
DELETE FROM device_rollups WHERE id <= ?

-- name: summary_bytes
-- Near enough: about 50 bytes a row, and a folded interval also leaves samples and levels.
SELECT (SELECT count(*) * 50 + coalesce(sum(length(histogram)), 0) FROM operation_rollups)
    + 50 * ((SELECT count(*) FROM call_rollups) + (SELECT count(*) FROM device_rollups)
        + 3 * (SELECT count(*) FROM cpu_samples WHERE end_ns <= ?1)
        + (SELECT count(*) FROM memory_levels
           WHERE device IN (SELECT device FROM devices UNION SELECT -1) AND time_ns <= ?1))

-- name: forget_shapes
INSERT INTO activities (kind, device, name_id, api_id, direction, source_memory, target_memory)
SELECT kind, device, name_id, api_id, direction, source_memory, target_memory FROM activities
WHERE (grid_x NOT NULL OR graph_id NOT NULL) AND id IN (SELECT activity_id FROM operation_rollups)
EXCEPT
SELECT kind, device, name_id, api_id, direction, source_memory, target_memory FROM activities
WHERE grid_x IS NULL AND graph_id IS NULL;

UPDATE operation_rollups SET activity_id = plain.id
FROM (SELECT id AS shaped_id, first_value(id) OVER (
          PARTITION BY kind, device, name_id, api_id, direction, source_memory, target_memory
          ORDER BY grid_x NOT NULL OR graph_id NOT NULL, id) AS id
      FROM activities) AS plain
WHERE plain.shaped_id = activity_id AND plain.id != activity_id;

-- name: summary_name_bytes
-- Of what roll-ups keep in use: activities, their names, and the kernels of their graphs.
WITH own AS (SELECT * FROM activities WHERE id IN (SELECT activity_id FROM operation_rollups)),
    nodes AS (SELECT activity_id FROM graph_kernels WHERE graph_id IN (SELECT graph_id FROM own)),
    used AS (SELECT * FROM own UNION SELECT * FROM activities WHERE id IN nodes)
SELECT 60 * (SELECT count(*) FROM used) + 16 * (SELECT count(*) FROM nodes)
    + 24 * (SELECT count(*) FROM graph_nodes WHERE graph_id IN (SELECT graph_id FROM own)) + (
    SELECT coalesce(sum(16 + length(CAST(text AS BLOB))), 0) FROM names
    WHERE id IN (SELECT name_id FROM used UNION ALL SELECT symbol_id FROM used))

-- name: add_other_kernels
-- ?1 is the id of their name.
INSERT INTO activities (kind, device, name_id)
SELECT kind, device, ?1 FROM activities WHERE kind = @OPERATION_KERNEL@
EXCEPT SELECT kind, device, name_id FROM activities WHERE api_id IS NULL

-- name: merge_minor_kernels
-- Those that took the most time stay, up to ?2 bytes: of roll-ups, or if ?3 of names.
WITH sizes AS MATERIALIZED (
    SELECT name_id, sum(CASE WHEN ?3
        THEN 80 + 2 * (SELECT length(CAST(text AS BLOB)) FROM names WHERE id = name_id)
        ELSE sum(50 + coalesce(length(histogram), 0)) END)
        OVER (ORDER BY sum(total_ns) DESC, sum(calls) DESC, name_id) AS running_bytes
    FROM operation_rollups JOIN activities a ON a.id = activity_id
    WHERE kind = @OPERATION_KERNEL@ AND name_id != ?1 GROUP BY name_id)
UPDATE operation_rollups SET activity_id = other.id
FROM activities AS minor JOIN (
    SELECT device, min(id) AS id FROM activities WHERE name_id = ?1 AND api_id IS NULL
    GROUP BY device) AS other ON other.device IS minor.device
WHERE minor.id = activity_id AND minor.kind = @OPERATION_KERNEL@
    AND minor.name_id IN (SELECT name_id FROM sizes WHERE running_bytes > ?2)

-- name: most_rows
-- In any table that folds, counted up to ?1.
SELECT max((SELECT count(*) FROM (SELECT 1 FROM operations LIMIT ?1)),
    (SELECT count(*) FROM (SELECT 1 FROM calls LIMIT ?1)),
    (SELECT count(*) FROM (SELECT 1 FROM ranges WHERE duration_ns NOT NULL LIMIT ?1)),
    (SELECT count(*) FROM (SELECT 1 FROM dependencies LIMIT ?1)),
    (SELECT count(*) FROM (SELECT 1 FROM allocations LIMIT ?1)),
    (SELECT count(*) FROM (SELECT 1 FROM host_samples LIMIT ?1)),
    (SELECT count(*) FROM (SELECT 1 FROM cpu_samples LIMIT ?1)))

-- name: used_bytes
SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size

-- name: file_bytes
SELECT page_count * page_size FROM pragma_page_count, pragma_page_size
