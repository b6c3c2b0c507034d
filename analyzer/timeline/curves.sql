-- name: curve_memory
SELECT device, time_ns, live_bytes FROM memory_levels
WHERE device >= 0 AND device = coalesce(?1, device) ORDER BY device, time_ns

-- name: curve_pinned
SELECT NULL, time_ns, live_bytes FROM memory_levels WHERE device = -1 AND ?1 IS NULL ORDER BY time_ns

-- name: curve_gpu
SELECT device, start_ns, utilization FROM gpu_samples
WHERE utilization NOT NULL AND device = coalesce(?1, device) ORDER BY device, end_ns

-- name: curve_cpu
SELECT NULL, start_ns, round(utilization) FROM cpu_samples WHERE ?1 IS NULL ORDER BY end_ns
