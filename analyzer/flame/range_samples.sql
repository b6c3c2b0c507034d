-- name: ranges_around_stalls
SELECT range_id, start_ns, duration_ns, thread FROM ranges
WHERE kind = @RANGE_NESTED@ AND coalesce(duration_ns, 1e18) >= 100000
ORDER BY start_ns, duration_ns DESC NULLS FIRST, id
