-- name: profiles_have_sources
SELECT EXISTS (SELECT 1 FROM arguments) OR EXISTS (SELECT 1 FROM counter_launches)

-- name: profiles_graph_kernels
-- An import, or a session of an earlier format, has no rows of graph_nodes.
SELECT graph_id, activity_id, nodes, arguments_id FROM graph_nodes
UNION ALL
SELECT graph_id, activity_id, nodes, NULL FROM graph_kernels k
WHERE NOT EXISTS (SELECT 1 FROM graph_nodes WHERE graph_id = k.graph_id)
