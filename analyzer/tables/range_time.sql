-- name: range_instances
SELECT range_id, count(*), total(duration_ns) FROM ranges WHERE kind <= @RANGE_SPAN@ GROUP BY range_id
