-- name: add_graph_kernel
INSERT INTO graph_kernels (graph_id, activity_id, nodes) VALUES (?, ?, 1)
ON CONFLICT (graph_id, activity_id) DO UPDATE SET nodes = nodes + 1

-- name: free_allocation
UPDATE allocations SET freed_ns = ? WHERE id = ?
