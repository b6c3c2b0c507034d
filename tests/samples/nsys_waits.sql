-- Adds waits, streams, threads' names and arguments to nsys.sql. 4294967295 is CUPTI's "none".
-- Process 10 records event 1 twice, on streams 7 and 8. Its context 2 is on device 3, although the
-- synchronization records say 0. Their syncType is left at 2, which has meant each kind of wait.
INSERT INTO StringIds VALUES (20, 'cudaEventRecord_v3020'), (21, 'cudaStreamWaitEvent_v3020'),
    (22, 'cudaEventSynchronize_v3020'), (23, 'cudaStreamSynchronize_v3020'),
    (24, 'cuStreamSynchronize'), (25, 'solver'), (26, 'loader');
ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL ADD contextId;
ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL ADD graphNodeId;
UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET contextId = 2, deviceId = 3, graphNodeId = 2 << 32 | 1
WHERE globalPid = 10 << 24;
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
    (5000, 5010, 10 << 24 | 10, 10, 20, 0), (5100, 5110, 10 << 24 | 10, 11, 21, 0),
    (5200, 5210, 10 << 24 | 10, 12, 20, 0), (5300, 5310, 10 << 24 | 13, 13, 22, 0),
    (5400, 5410, 10 << 24 | 10, 14, 23, 0), (5401, 5409, 10 << 24 | 10, 14, 24, 0),
    (5500, 5510, 10 << 24 | 10, 15, 21, 0), (5600, 5610, 10 << 24 | 10, 16, 23, 700),
    (5100, 5110, 11 << 24 | 12, 11, 22, 0);
CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (
    deviceId, contextId, streamId, correlationId, globalPid, eventId, eventSyncId);
INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES
    (0, 2, 8, 12, 10 << 24, 1, 2), (0, 2, 7, 10, 10 << 24, 1, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (
    "end", streamId, correlationId, globalPid, eventId, eventSyncId,
    deviceId DEFAULT 0, contextId DEFAULT 2, syncType DEFAULT 2);
INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION
    ("end", streamId, correlationId, globalPid, eventId, eventSyncId) VALUES
    (5109, 9, 11, 10 << 24, 1, 1), (5309, 4294967295, 13, 10 << 24, 1, NULL),
    (5408, 9, 14, 10 << 24, 4294967295, 4294967295), (5509, 9, 15, 10 << 24, 1, 3),
    (5609, 9, 16, 10 << 24, 4294967295, 4294967295), (5109, 4294967295, 11, 11 << 24, 1, 1);
CREATE TABLE TARGET_INFO_CUDA_STREAM (streamId, processId, priority, flag);
INSERT INTO TARGET_INFO_CUDA_STREAM VALUES
    (7, 10, 0, 3), (8, 10, 0, 1), (9, 10, 4294967291, 2), (12, 10, 0, 2), (7, 11, -1, 0);
CREATE TABLE TARGET_INFO_NVTX_CUDA_STREAM (name, processId, streamId);
INSERT INTO TARGET_INFO_NVTX_CUDA_STREAM VALUES ('halo', 10, 9);
CREATE TABLE ThreadNames (nameId, globalTid);
INSERT INTO ThreadNames VALUES (25, 10 << 24 | 10), (25, 10 << 24 | 13), (25, 99 << 24 | 99);
INSERT INTO NVTX_EVENTS VALUES
    (1010, NULL, 39, NULL, 26, 10 << 24 | 13, 0),
    (1000, NULL, 39, 'early', NULL, 10 << 24 | 13, 0);
INSERT INTO META_DATA_CAPTURE VALUES
    ('PROCESS_0:ARGUMENT_10', 'last'), ('PROCESS_0:ARGUMENT_2', 'two words');
