-- An Nsight Systems export with two processes, 10 and 11, whose correlation ids repeat.
-- A global id is the process times 2^24, plus the thread.
PRAGMA page_size = 512;
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
INSERT INTO StringIds VALUES (1, 'add(float *)'), (2, 'cudaLaunchKernel_v7000'),
    (3, 'cudaLaunchKernel'), (4, 'cudaMemcpy_ptds_v7000'), (5, 'cudaMalloc_v3020'),
    (6, 'cudaEventQuery_v3020'), (7, 'cudaGraphLaunch_v10000'), (8, 'reduce'), (9, '_Z3addPf');
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (
    start, "end", deviceId, streamId, correlationId, globalPid, demangledName, mangledName,
    gridX, gridY, gridZ, blockX, blockY, blockZ);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES
    (1100, 1500, 0, 7, 1, 10 << 24, 1, 9, 4, 1, 1, 64, 1, 1),
    (1200, 1900, 0, 7, 1, 11 << 24, 1, 9, 4, 1, 1, 64, 1, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (
    start, "end", deviceId, streamId, correlationId, globalPid, bytes, copyKind, srcKind, dstKind);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (2100, 2200, 0, 7, 2, 10 << 24, 4096, 1, 0, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (
    start, "end", deviceId, streamId, correlationId, globalPid, graphId);
INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (4100, 4600, 0, 8, 6, 10 << 24, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, "end", globalTid, correlationId, nameId, returnValue);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
    (1000, 1050, 10 << 24 | 10, 1, 3, 0), (1001, 1049, 10 << 24 | 10, 1, 2, 0),
    (2000, 2300, 10 << 24 | 10, 2, 4, 0), (3000, 3010, 10 << 24 | 10, 3, 5, 2),
    (3100, 3200, 10 << 24 | 10, 4, 5, 0), (3300, 3301, 10 << 24 | 10, 5, 6, 600),
    (4000, 4020, 10 << 24 | 10, 6, 7, 0), (1150, 1160, 11 << 24 | 12, 1, 2, 0);
CREATE TABLE NVTX_EVENTS (start, "end", eventType, text, textId, globalTid, domainId);
INSERT INTO NVTX_EVENTS VALUES
    (700900, NULL, 59, 'solve', NULL, 10 << 24 | 10, 0), (950, NULL, 75, 'NCCL', NULL, 10 << 24 | 10, 1),
    (990, 1060, 59, NULL, 8, 10 << 24 | 10, 1), (2500, NULL, 34, 'half', NULL, 10 << 24 | 10, 0),
    (1990, 2400, 59, 'aten::to, seq = 4, op_id = 17', NULL, 10 << 24 | 10, 0),
    (1000, 5000, 60, 'epoch', NULL, 11 << 24 | 12, 0);
CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS (
    start, globalPid, deviceId, address, bytes, memKind, memoryOperationType);
INSERT INTO CUDA_GPU_MEMORY_USAGE_EVENTS VALUES
    (920, 10 << 24, 0, 256, 77, 2, 1), (930, 10 << 24, 0, 512, 1000, 2, 0),
    (3150, 10 << 24, 0, 4096, 500, 2, 0), (3500, 10 << 24, 0, 512, 1000, 2, 1);
CREATE TABLE TARGET_INFO_GPU (id, name, cuDevice, smCount);
INSERT INTO TARGET_INFO_GPU VALUES (0, 'Model X', 1, 10), (1, 'Model Y', 0, 20), (2, 'Display', 0, 0);
CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (0, 0, 11);
CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs);
INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1700000000000000000);
CREATE TABLE TARGET_INFO_SYSTEM_ENV (name, value);
INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES ('Hostname', 'node7');
CREATE TABLE ANALYSIS_DETAILS (duration, startTime, stopTime);
INSERT INTO ANALYSIS_DETAILS VALUES (20000, 700000, 720000);
CREATE TABLE ProcessStreams (globalPid);
INSERT INTO ProcessStreams VALUES (10 << 24);
CREATE TABLE PROCESSES (globalPid, name);
INSERT INTO PROCESSES VALUES (11 << 24, 'worker');
CREATE TABLE META_DATA_CAPTURE (name, value);
INSERT INTO META_DATA_CAPTURE VALUES
    ('PROCESS_0:COMMAND', './solver'), ('PROCESS_0:ARGUMENT_0', '-n4'), ('PROCESS_0:PID', '0'),
    ('PROCESS_0:ENVIRONMENT_VARIABLE', 'SLURM_PROCID="5"'),
    ('PROCESS_0:ENVIRONMENT_VARIABLE', 'SLURM_NTASKS="6"');
