-- name: read_failures
WITH tries AS (
    SELECT c.*, n.text AS entry_point,
        lead(result) OVER (PARTITION BY thread, n.text ORDER BY start_ns, c.id) AS next_result
    FROM calls c JOIN names n ON n.id = api_id
    WHERE n.text IN (SELECT text FROM calls JOIN names m ON m.id = api_id WHERE result != 0)),
failed AS (
    SELECT start_ns, 1 AS calls, result, next_result = 0 AND NOT is_sticky(result) AS recovered,
        coalesce((SELECT api FROM call_sites WHERE stack_id = t.stack_id), entry_point) AS api,
        location(stack_id, range_id) AS location
    FROM tries t
    UNION ALL
    SELECT start_ns, calls, result, 0, n.text, NULL FROM call_rollups JOIN names n ON n.id = api_id)
SELECT api, coalesce(r.name, 'error ' || result), r.description, location, start_ns, calls,
    recovered, result
FROM failed LEFT JOIN results r ON r.code = result
WHERE result NOT IN (0, 600) AND api IS NOT NULL AND start_ns IS NOT NULL ORDER BY start_ns
