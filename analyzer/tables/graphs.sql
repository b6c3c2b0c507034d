-- name: table_graph_contents
-- An import, or a session of an earlier format, has no rows of graph_nodes.
WITH nodes AS (
    SELECT graph_id, activity_id, nodes, stack_id, range_id, signature_id FROM graph_nodes
    UNION ALL
    SELECT graph_id, activity_id, nodes, NULL, NULL, NULL FROM graph_kernels k
    WHERE NOT EXISTS (SELECT 1 FROM graph_nodes WHERE graph_id = k.graph_id))
SELECT k.graph_id, n.text, CAST(total(nodes) AS INTEGER), c.file, c.line, c.function, c.operator,
    c.shapes, p.path, s.function, s.m, s.n, s.k, s.batch, s.data_type, s.flops,
    c.package_file, c.package_line, c.package_function
FROM nodes k JOIN activities a ON a.id = activity_id JOIN names n ON n.id = a.name_id
LEFT JOIN call_sites c USING (stack_id) LEFT JOIN range_paths p ON p.id = range_id
LEFT JOIN library_signatures s ON s.id = signature_id
GROUP BY 1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19
ORDER BY 1, 3 DESC, 2, 4, 5

-- name: table_graph_lines
WITH replays AS (
    SELECT graph_id, total(calls) AS calls FROM (
        SELECT activity_id, count(*) AS calls FROM operations
        WHERE activity_id IN (SELECT id FROM activities WHERE graph_id NOT NULL)
            AND flags & @OPERATION_REFUSED@ = 0
        GROUP BY 1
        UNION ALL SELECT activity_id, calls FROM operation_rollups)
    JOIN activities a ON a.id = activity_id WHERE kind = @OPERATION_GRAPH@ GROUP BY 1)
SELECT location(stack_id, range_id), c.file, c.line, c.function, c.operator,
    count(DISTINCT graph_id), CAST(total(nodes) AS INTEGER), CAST(total(nodes * calls) AS INTEGER)
FROM replays JOIN graph_nodes USING (graph_id) LEFT JOIN call_sites c USING (stack_id)
GROUP BY 1, 2, 3, 4, 5 ORDER BY 8 DESC, 1, 5

-- name: has_placed_nodes
SELECT EXISTS (SELECT 1 FROM graph_nodes WHERE coalesce(stack_id, range_id) NOT NULL)
