-- name: list_waits
-- Each call that has a synchronization record, with the call that recorded its event. Correlation
-- ids can repeat in a merged trace, so each is the last call with its id that started in time.
-- That also refuses a later record of the same event, which older versions of Kineto can name.
SELECT wait.role, wait.thread, wait.start_ns, s.device, s.stream,
    (SELECT iif(role = ?2, start_ns, NULL) FROM sync_calls
     WHERE correlation = s.event_correlation AND start_ns <= wait.start_ns
     ORDER BY start_ns DESC LIMIT 1),
    s.event_device, s.event_stream
FROM sync_records s
CROSS JOIN sync_calls wait ON wait.correlation = s.correlation AND wait.start_ns = (
    SELECT max(start_ns) FROM sync_calls WHERE correlation = s.correlation AND start_ns <= s.end_ns)
WHERE s.process = ?1 AND wait.role != ?2
GROUP BY wait.start_ns, wait.correlation ORDER BY wait.start_ns, wait.correlation

-- name: where_thread_names
WHERE process = ? ORDER BY rowid
