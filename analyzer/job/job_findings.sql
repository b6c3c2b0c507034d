-- name: evidence_straggler
SELECT rank, late_ms, communication_ms, compute_ms, idle_ms FROM job_ranks WHERE run = %d ORDER BY late_ms DESC
