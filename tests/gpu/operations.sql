-- Everything that ran, as the fields of judge.Operation. Flag 128 marks a refused call.
SELECT a.kind, coalesce(symbol.text, name.text), coalesce(bytes, 0), duration_ns, flags, calls
FROM (SELECT activity_id, bytes, duration_ns, flags, 1 AS calls FROM operations
      WHERE flags & 128 = 0
      UNION ALL
      SELECT activity_id, bytes, NULL, 0, calls FROM operation_rollups) o
JOIN activities a ON a.id = o.activity_id
JOIN names name ON name.id = a.name_id
LEFT JOIN names symbol ON symbol.id = a.symbol_id
