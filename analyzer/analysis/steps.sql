-- name: step_ranges
SELECT range_id, start_ns, duration_ns FROM ranges WHERE kind <= @RANGE_SPAN@ AND duration_ns IS NOT NULL
