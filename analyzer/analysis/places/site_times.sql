-- name: waits_without_row
SELECT total(calls) FROM call_rollups WHERE kind = @CALL_SYNC@ AND result = 0 AND calls > 0
