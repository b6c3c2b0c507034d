-- name: order_attributed_calls
ORDER BY correlation, start_ns, rowid

-- name: where_device_events
WHERE process = ? ORDER BY correlation, start_ns

-- name: clear_sync_calls
DELETE FROM sync_calls
