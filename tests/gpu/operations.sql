-- Everything that ran, in order of call. Flag 128 marks a refused call. Times are Unix nanoseconds.
SELECT a.*, coalesce(symbol.text, name.text) AS name, coalesce(bytes, 0) AS bytes, duration_ns,
    o.start_ns + origin_ns + epoch_offset_ns AS start_ns, flags, calls, stack_id,
    (SELECT path FROM range_paths WHERE id = range_id) AS range
FROM (SELECT activity_id, bytes, call_ns, start_ns, duration_ns, flags, 1 AS calls, stack_id, range_id
      FROM operations WHERE flags & 128 = 0
      UNION ALL
      SELECT activity_id, bytes, start_ns, NULL, NULL, 0, calls, NULL, NULL FROM operation_rollups) o
JOIN activities a ON a.id = o.activity_id
JOIN names name ON name.id = a.name_id
LEFT JOIN names symbol ON symbol.id = a.symbol_id
CROSS JOIN session
ORDER BY call_ns
