-- name: range_instances
SELECT range_id, count(*), total(duration_ns) FROM ranges WHERE kind < 2 GROUP BY range_id
