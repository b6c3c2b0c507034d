-- name: order_ncu_launches
ORDER BY id

-- name: where_ncu_cells
WHERE launch_id = ?
