-- name: metrics_ranges
SELECT range_id, start_ns, duration_ns FROM ranges
WHERE kind <= @RANGE_SPAN@ AND duration_ns IS NOT NULL ORDER BY start_ns

-- name: metrics_failed_waits
SELECT coalesce((SELECT api FROM call_sites WHERE stack_id = c.stack_id), n.text), min(result),
    count(*)
FROM calls c JOIN names n ON n.id = api_id WHERE kind = @CALL_SYNC@ AND result != 0 GROUP BY 1

-- name: metrics_folded_waits
SELECT n.text, sum(calls), total(total_ns), sum(CASE WHEN result != 0 THEN calls ELSE 0 END),
    min(nullif(result, 0))
FROM call_rollups JOIN names n ON n.id = api_id WHERE kind = @CALL_SYNC@ GROUP BY 1

-- name: metrics_counters
SELECT activity_id, metric, total(value), count(*)
FROM counters JOIN counter_launches l ON l.id = launch_id GROUP BY 1, 2

-- name: metrics_tags
SELECT name, value FROM properties WHERE kind = 'tag'

-- name: metrics_error_message
SELECT coalesce((SELECT coalesce(description, name) FROM results WHERE code = ?1), 'error ' || ?1)
