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

-- name: fold_drop_windows
DELETE FROM windows WHERE end_ns <= ?2 AND id < (SELECT max(id) FROM windows)
    AND id IN (SELECT id FROM windows ORDER BY id LIMIT ?1)

-- name: fold_drop_paths
-- Those under id ?2. The rows that outlast a fold are at the start of their tables.
DELETE FROM range_paths WHERE id IN (
    SELECT id FROM range_paths WHERE id < ?2 AND id NOT IN (
        SELECT range_id FROM (
            SELECT range_id FROM allocations UNION ALL SELECT range_id FROM open_calls
            UNION ALL SELECT * FROM (SELECT range_id FROM ranges ORDER BY id LIMIT ?1)
            UNION ALL SELECT * FROM (SELECT range_id FROM operations ORDER BY id LIMIT ?1))
        WHERE range_id NOT NULL)
    LIMIT ?1)

-- name: fold_drop_live_allocations
DELETE FROM allocations WHERE id IN (SELECT id FROM allocations ORDER BY id LIMIT ?)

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
WHERE grid_x NOT NULL OR graph_id NOT NULL
EXCEPT
SELECT kind, device, name_id, api_id, direction, source_memory, target_memory FROM activities
WHERE grid_x IS NULL AND graph_id IS NULL;

UPDATE operation_rollups SET activity_id = plain.id
FROM (SELECT id AS shaped_id, first_value(id) OVER (
          PARTITION BY kind, device, name_id, api_id, direction, source_memory, target_memory
          ORDER BY grid_x NOT NULL OR graph_id NOT NULL, id) AS id
      FROM activities) AS plain
WHERE plain.shaped_id = activity_id AND plain.id != activity_id;

-- name: count_activities
SELECT count(*) FROM activities

-- name: drop_unused_activities
CREATE TEMP TABLE used AS
SELECT activity_id AS id FROM operations UNION SELECT activity_id FROM operation_rollups
UNION SELECT activity_id FROM arguments UNION SELECT max(id) FROM activities;

DELETE FROM graph_kernels WHERE graph_id NOT IN (
    SELECT graph_id FROM activities WHERE graph_id NOT NULL AND id IN used);

DELETE FROM activities WHERE id NOT IN used AND id NOT IN (SELECT activity_id FROM graph_kernels);

DROP TABLE used;

-- name: used_bytes
SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size
