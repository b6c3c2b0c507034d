-- name: prepare_nsys
-- An export has only some of these tables and columns. Each table here is empty; where the export
-- has one of its name, a temporary view hides it, with NULL for each column that the export lacks.
-- A writable schema is what lets SQLite read a file that is cut off.
PRAGMA trusted_schema = OFF;
PRAGMA writable_schema = ON;
CREATE TABLE StringIds (id NOT NULL, value NOT NULL);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (
    start NOT NULL, "end" NOT NULL, deviceId, streamId, correlationId, globalPid, graphNodeId,
    demangledName, shortName, mangledName, gridX, gridY, gridZ, blockX, blockY, blockZ,
    registersPerThread, staticSharedMemory, dynamicSharedMemory);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (
    start NOT NULL, "end" NOT NULL, deviceId, streamId, correlationId, globalPid, graphNodeId,
    bytes, copyKind, srcKind, dstKind);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMSET (
    start NOT NULL, "end" NOT NULL, deviceId, streamId, correlationId, globalPid, graphNodeId,
    bytes, memKind);
CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (
    start NOT NULL, "end" NOT NULL, deviceId, streamId, correlationId, globalPid, graphId);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (
    start NOT NULL, "end" NOT NULL, globalTid, correlationId, nameId, returnValue);
CREATE TABLE CUPTI_ACTIVITY_KIND_DRIVER (
    start NOT NULL, "end" NOT NULL, globalTid, correlationId, nameId, returnValue);
CREATE TABLE NVTX_EVENTS (start NOT NULL, "end", eventType, text, textId, globalTid, domainId);
CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS (
    start NOT NULL, globalPid, deviceId, address, bytes, memKind, memoryOperationType);
CREATE TABLE TARGET_INFO_GPU (
    id, deviceId, cuDevice, name, uuid, computeMajor, computeMinor, smCount, threadsPerWarp,
    maxThreadsPerBlock, maxWarpsPerSm, maxRegistersPerBlock, maxRegistersPerSm, maxShmemPerBlock,
    maxShmemPerBlockOptin, maxShmemPerSm, totalMemory, l2CacheSize, clockRate, memoryBandwidth);
CREATE TABLE TARGET_INFO_CUDA_GPU (
    pid, deviceId, name, computeCapabilityMajor, computeCapabilityMinor, numMultiprocessors,
    numThreadsPerWarp, maxThreadsPerBlock, maxWarpsPerMultiprocessor, maxRegistersPerBlock,
    maxRegistersPerMultiprocessor, maxSharedMemoryPerBlock, maxSharedMemoryPerMultiprocessor,
    globalMemorySize, l2CacheSize, coreClockRate, globalMemoryBandwidth);
CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs);
CREATE TABLE TARGET_INFO_SYSTEM_ENV (name, value);
CREATE TABLE META_DATA_CAPTURE (name, value);
CREATE TABLE ANALYSIS_DETAILS (duration, startTime, stopTime);
CREATE TABLE ProcessStreams (globalPid);
CREATE TABLE PROCESSES (globalPid, name);
CREATE TABLE MPI_RANKS (globalTid, rank);

-- name: attach_nsys
ATTACH ? AS export

-- name: count_nsys_tables
SELECT count(*) FROM export.sqlite_master
WHERE type = 'table' AND name IN ('StringIds', 'META_DATA_EXPORT', 'EXPORT_META_DATA')

-- name: plan_nsys_views
-- The statements that make the views, and a column that is needed but missing.
SELECT group_concat(statement, ';'), min(missing) FROM (
    SELECT printf('CREATE TEMP VIEW "%w" AS SELECT %s FROM export."%w"', t.name,
            group_concat(printf(iif(have.name IS NULL, 'NULL AS "%w"', '"%w"'), want.name)),
            t.name) AS statement,
        min(iif(have.name IS NULL AND want."notnull", t.name || '.' || want.name, NULL)) AS missing
    FROM main.sqlite_master t
    JOIN export.sqlite_master e ON e.name = t.name COLLATE NOCASE AND e.type = 'table'
    JOIN pragma_table_info(t.name, 'main') want
    LEFT JOIN pragma_table_info(t.name, 'export') have ON have.name = want.name COLLATE NOCASE
    GROUP BY t.name)

-- name: read_nsys_kernels
-- The queries for operations share their first seven columns. A global id holds the process above
-- bit 24, and the thread below it.
SELECT globalPid >> 24, start, "end", deviceId, streamId, correlationId, graphNodeId,
    d.value, m.value, gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread,
    staticSharedMemory, dynamicSharedMemory
FROM CUPTI_ACTIVITY_KIND_KERNEL
LEFT JOIN StringIds d ON d.id = coalesce(demangledName, shortName, mangledName)
LEFT JOIN StringIds m ON m.id = mangledName

-- name: read_nsys_copies
SELECT globalPid >> 24, start, "end", deviceId, streamId, correlationId, graphNodeId,
    bytes, copyKind, srcKind, dstKind
FROM CUPTI_ACTIVITY_KIND_MEMCPY

-- name: read_nsys_memsets
SELECT globalPid >> 24, start, "end", deviceId, streamId, correlationId, graphNodeId, bytes, memKind
FROM CUPTI_ACTIVITY_KIND_MEMSET

-- name: read_nsys_graphs
SELECT globalPid >> 24, start, "end", deviceId, streamId, correlationId, NULL, graphId
FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE

-- name: read_nsys_calls
-- The queries for host events share their first five columns.
SELECT globalTid >> 24, start, "end", globalTid & 0xFFFFFF, value, correlationId, returnValue
FROM (SELECT start, "end", globalTid, correlationId, nameId, returnValue
      FROM CUPTI_ACTIVITY_KIND_RUNTIME
      UNION ALL
      SELECT start, "end", globalTid, correlationId, nameId, returnValue
      FROM CUPTI_ACTIVITY_KIND_DRIVER)
LEFT JOIN StringIds ON id = nameId

-- name: read_nsys_ranges
-- Event type 75 names a domain, whose number means something only in its process.
-- A range still open when its process exits is left on the system's clock, not the session's.
WITH domains AS MATERIALIZED (
    SELECT globalTid >> 24 AS process, domainId, min(coalesce(text, value)) AS name
    FROM NVTX_EVENTS LEFT JOIN StringIds ON id = textId
    WHERE eventType = 75 AND domainId != 0 GROUP BY 1, 2),
clock AS MATERIALIZED (SELECT * FROM ANALYSIS_DETAILS LIMIT 1)
SELECT globalTid >> 24, start - coalesce(startTime, 0), "end" - coalesce(startTime, 0),
    globalTid & 0xFFFFFF,
    coalesce(d.name || ':', '') || coalesce(text, value), eventType
FROM NVTX_EVENTS e
LEFT JOIN clock ON start BETWEEN max(startTime, duration) AND stopTime
    AND startTime < 1e18 -- Not an export in Unix time.
LEFT JOIN StringIds ON id = textId
LEFT JOIN domains d ON d.process = globalTid >> 24 AND d.domainId = e.domainId

-- name: read_nsys_memory
-- Static variables and pageable memory are not allocations.
SELECT globalPid >> 24, start, iif(memKind = 1, -1, deviceId), address, bytes,
    CASE WHEN memoryOperationType != 0 THEN NULL WHEN memKind = 1 THEN 'pinned'
        WHEN memKind = 4 THEN 'managed' ELSE 'device' END
FROM CUDA_GPU_MEMORY_USAGE_EVENTS WHERE memKind BETWEEN 1 AND 4

-- name: read_nsys_devices
-- A pid or NULL for all, the number by which it knows the device, then the columns of `devices`.
-- Later rows are more exact. Old versions give rates in kHz and kB/s.
WITH gpus AS (
    SELECT coalesce(id, deviceId) AS id, coalesce(cuDevice, id, deviceId) AS cuDevice, name, uuid,
        computeMajor, computeMinor, smCount, threadsPerWarp, maxThreadsPerBlock,
        maxWarpsPerSm * threadsPerWarp, maxRegistersPerBlock, maxRegistersPerSm, maxShmemPerBlock,
        maxShmemPerBlockOptin, maxShmemPerSm, NULL, totalMemory, l2CacheSize, clockRate / 1000,
        memoryBandwidth
    FROM TARGET_INFO_GPU WHERE smCount IS NOT 0)
SELECT NULL, cuDevice, * FROM gpus
UNION ALL
SELECT pid, cudaId, gpus.* FROM TARGET_INFO_CUDA_DEVICE JOIN gpus ON id = gpuId
UNION ALL
SELECT pid, deviceId, NULL, NULL, name, NULL, computeCapabilityMajor, computeCapabilityMinor,
    numMultiprocessors, numThreadsPerWarp, maxThreadsPerBlock,
    maxWarpsPerMultiprocessor * numThreadsPerWarp, maxRegistersPerBlock,
    maxRegistersPerMultiprocessor, maxSharedMemoryPerBlock, NULL, maxSharedMemoryPerMultiprocessor,
    NULL, globalMemorySize, l2CacheSize, coreClockRate, globalMemoryBandwidth * 1000
FROM TARGET_INFO_CUDA_GPU

-- name: read_nsys_process
-- Of the process ?1: command, host, MPI rank, start of the clock and driver version. The row is
-- repeated with the name and value of each of its variables.
-- The environment is that of the launched program, so it gives a rank only to that process:
-- the one that nsys attached to, or whose output it kept.
WITH launched AS (
    SELECT substr(name, 1, instr(name, ':')) AS prefix FROM META_DATA_CAPTURE
    WHERE name GLOB 'PROCESS_*:PID' AND (CAST(value AS INTEGER) = ?1 & 0xFFFFFF
        OR name = 'PROCESS_0:PID' AND ?1 IN (SELECT globalPid >> 24 FROM ProcessStreams))),
facts AS (
    SELECT substr(name, length(prefix) + 1) AS name, value FROM META_DATA_CAPTURE, launched
    WHERE name GLOB prefix || '*'),
variables AS (
    SELECT substr(value, 1, instr(value, '=') - 1) AS name,
        trim(substr(value, instr(value, '=') + 1), '"') AS text
    FROM facts WHERE name = 'ENVIRONMENT_VARIABLE')
SELECT
    coalesce((SELECT group_concat(value, ' ') FROM facts
              WHERE name = 'COMMAND' OR name GLOB 'ARGUMENT_*'),
             (SELECT name FROM PROCESSES WHERE globalPid >> 24 = ?1)),
    (SELECT value FROM TARGET_INFO_SYSTEM_ENV WHERE name = 'Hostname'),
    (SELECT rank FROM MPI_RANKS WHERE globalTid >> 24 = ?1),
    (SELECT utcEpochNs FROM TARGET_INFO_SESSION_START_TIME),
    (SELECT CAST(value AS INTEGER) FROM TARGET_INFO_SYSTEM_ENV
     WHERE name = 'CudaDriverVersion' AND value GLOB '[1-9][0-9][0-9][0-9]*'),
    variables.name, variables.text
FROM (SELECT 1) LEFT JOIN variables
