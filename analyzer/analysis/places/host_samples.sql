-- name: host_samples
SELECT thread, stack_id, start_ns, duration_ns FROM host_samples
WHERE start_ns NOT NULL AND duration_ns > 0 ORDER BY start_ns
