-- Where each kernel came from, in order of call.
SELECT name.text AS kernel, c.operator, c.function, c.line, s.m, s.n, s.k, s.batch
FROM operations o
JOIN activities a ON a.id = o.activity_id AND a.kind = 0
JOIN names name ON name.id = a.name_id
LEFT JOIN call_sites c ON c.stack_id = o.stack_id
LEFT JOIN library_invocations i ON i.id = o.library_call_id
LEFT JOIN library_signatures s ON s.id = i.signature_id
ORDER BY call_ns
