-- name: gather_nccl_ranges
-- The pushed ranges of NCCL's domain. Event type 75 names a domain.
CREATE TEMP TABLE nccl_ranges AS
SELECT globalTid >> 24 AS process, globalTid & 0xFFFFFF AS thread, start, "end",
    CAST(coalesce(text, n.value) AS TEXT) AS name, domainId, coalesce(jsonText, j.value), binaryData
FROM NVTX_EVENTS
LEFT JOIN StringIds n ON n.id = textId
LEFT JOIN StringIds j ON j.id = jsonTextId
WHERE domainId != 0 AND eventType = 59 AND (globalTid >> 24, domainId) IN (
    SELECT globalTid >> 24, domainId FROM NVTX_EVENTS LEFT JOIN StringIds ON id = textId
    WHERE eventType = 75 AND coalesce(text, value) = 'NCCL');

-- name: read_nccl_ranges
SELECT * FROM nccl_ranges WHERE name GLOB ? ORDER BY process, thread, start

-- name: find_payload_field
-- The offset and type of the field ?3 of a domain's schema, if all processes agree on them.
SELECT min(coalesce("offset", iif(idx = 0, 0, NULL))), min(type) FROM NVTX_PAYLOAD_SCHEMA_ENTRIES
WHERE domainId = ?1 AND schemaId = ?2 AND name = ?3
GROUP BY name HAVING count(DISTINCT coalesce("offset", 0)) = 1

-- name: count_process_devices
SELECT count(DISTINCT deviceId) FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE globalPid >> 24 = ?
