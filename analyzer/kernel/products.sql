-- name: products_in_graphs
SELECT graph_id, activity_id, signature_id, library_calls FROM graph_nodes WHERE library_calls > 0
