-- name: has_device
SELECT 1 FROM devices WHERE device = ?

-- name: where_stream_detail
WHERE process = ? AND stream = ?
