/* Calls the driver's entry points in every version and form. The argument is the route. */
#include "tests/programs/routes.h"

#define CALL(name, suffix, version, ...)                                                           \
    CALL_BY(arguments[0], ENTRY(#name, #suffix, "", version), __VA_ARGS__)
#define TWINS(name, suffix, form, version, ...)                                                    \
    (CALL_BY(arguments[0], ENTRY(#name, #suffix, "", version), __VA_ARGS__),                       \
     CALL_BY(arguments[0], ENTRY(#name, #suffix, #form, version), __VA_ARGS__))

#define BUFFER_BYTES (1 << 20)

static word context, kernel, device, other_device, peer, peer_context, host, array;

static void set_up(void) {
    peer_context = (word)start(1);
    peer = device_memory(BUFFER_BYTES);
    context = (word)start(0);
    kernel = (word)load_kernel("_Z5scaleIfEvPT_");
    device = device_memory(BUFFER_BYTES);
    other_device = device_memory(BUFFER_BYTES);
    host = (word)pinned_memory(BUFFER_BYTES);
    CHECK(cuArray3DCreate((CUarray *)&array,
                          &(CUDA_ARRAY3D_DESCRIPTOR){64, 64, 8, CU_AD_FORMAT_FLOAT, 2, 0}));
}

/* Each operation gets a size of its own, so that no row can pass for another. */
static word size(void) {
    static word last = 4000;
    return last += 1000;
}

#define BOX(type, ...)                                                                             \
    ((word)(&(type){.WidthInBytes = size() / 100,                                                  \
                    .Height = 7,                                                                   \
                    .srcPitch = 4096,                                                              \
                    .dstPitch = 4096,                                                              \
                    .dstMemoryType = CU_MEMORYTYPE_DEVICE,                                         \
                    __VA_ARGS__}))
#define FROM_DEVICE .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = device
#define FROM_HOST .srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = (void *)host, .dstDevice = device
#define TO_PEER                                                                                    \
    FROM_DEVICE, .dstDevice = peer, .srcContext = (CUcontext)context,                              \
                 .dstContext = (CUcontext)peer_context

static void launches(void) {
    CUlaunchConfig shape = {300, 20, 2, 32, 4, 2, 512, NULL, NULL, 0};
    TWINS(cuLaunchKernel, , _ptsz, 4000, kernel, 5000, 3, 2, 64, 2, 3, 1024, 0);
    TWINS(cuLaunchKernelEx, , _ptsz, 11060, (word)&shape, kernel);
    TWINS(cuLaunchCooperativeKernel, , _ptsz, 9000, kernel, 108, 2, 1, 128, 1, 1, 256, 0);

    CUgraph graph;
    CUgraphExec executable;
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch((CUfunction)kernel, stream, 0);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    TWINS(cuGraphLaunch, , _ptsz, 10000, (word)executable, 0);
}

static void batches(void) {
    word to[] = {device, other_device}, from[] = {host, host}, sizes[] = {size(), size()};
    word failed, first = 0;
    CUmemcpyAttributes order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CUDA_MEMCPY3D_BATCH_OP box = {.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = host},
                                  .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = device},
                                  .extent = {40, 5, 3}};
    CUDA_MEMCPY3D_BATCH_OP boxes[] = {box, box}, to_array = box;
    to_array.dst =
        (CUmemcpy3DOperand){CU_MEMCPY_OPERAND_TYPE_ARRAY, .op.array.array = (CUarray)array};
    word stream = (word)CU_STREAM_PER_THREAD;
    TWINS(cuMemcpyBatchAsync, , _ptsz, 12080, (word)to, (word)from, (word)sizes, 2, (word)&order,
          (word)&first, 1, (word)&failed, stream);
    TWINS(cuMemcpyBatchAsync, _v2, _ptsz, 13000, (word)to, (word)from, (word)sizes, 2, (word)&order,
          (word)&first, 1, stream);
    TWINS(cuMemcpy3DBatchAsync, , _ptsz, 12080, 2, (word)boxes, (word)&failed, 0, stream);
    TWINS(cuMemcpy3DBatchAsync, _v2, _ptsz, 13000, 1, (word)&to_array, 0, stream);
    TWINS(cuMemcpyWithAttributesAsync, , _ptsz, 13020, device, host, size(), (word)&order, stream);
    TWINS(cuMemcpy3DWithAttributesAsync, , _ptsz, 13020, (word)&box, 0, stream);
}

static void queued_copies(void) {
    TWINS(cuMemcpyAsync, , _ptsz, 4000, host, device, size(), 0);
    TWINS(cuMemcpyHtoDAsync, _v2, _ptsz, 3020, device, host, size(), 0);
    TWINS(cuMemcpyDtoHAsync, _v2, _ptsz, 3020, host, device, size(), 0);
    TWINS(cuMemcpyDtoDAsync, _v2, _ptsz, 3020, other_device, device, size(), 0);
    TWINS(cuMemcpyHtoAAsync, _v2, _ptsz, 3020, array, 16, host, size(), 0);
    TWINS(cuMemcpyAtoHAsync, _v2, _ptsz, 3020, host, array, 16, size(), 0);
    TWINS(cuMemcpyPeerAsync, , _ptsz, 4000, peer, peer_context, device, context, size(), 0);
    TWINS(cuMemcpy2DAsync, _v2, _ptsz, 3020, BOX(CUDA_MEMCPY2D, FROM_HOST), 0);
    TWINS(cuMemcpy3DAsync, _v2, _ptsz, 3020, BOX(CUDA_MEMCPY3D, FROM_HOST, .Depth = 3), 0);
    TWINS(cuMemcpy3DPeerAsync, , _ptsz, 4000, BOX(CUDA_MEMCPY3D_PEER, TO_PEER, .Depth = 2), 0);
    TWINS(cuMemcpyDtoD, _v2, _ptds, 3020, other_device, device, size());
    TWINS(cuMemcpyDtoA, _v2, _ptds, 3020, array, 16, device, size());
    TWINS(cuMemcpyAtoD, _v2, _ptds, 3020, device, array, 16, size());
    TWINS(cuMemcpyAtoA, _v2, _ptds, 3020, array, 16, array, 32, size());
    TWINS(cuMemcpyPeer, , _ptds, 4000, peer, peer_context, device, context, size());
    TWINS(cuMemcpy3DPeer, , _ptds, 4000, BOX(CUDA_MEMCPY3D_PEER, TO_PEER, .Depth = 2));
    TWINS(cuMemcpy2DUnaligned, _v2, _ptds, 3020,
          BOX(CUDA_MEMCPY2D, FROM_DEVICE, .dstDevice = other_device));
}

static void blocking_copies(void) {
    static char pageable[BUFFER_BYTES];
    TWINS(cuMemcpy, , _ptds, 4000, device, (word)pageable, size());
    TWINS(cuMemcpyHtoD, _v2, _ptds, 3020, device, (word)pageable, size());
    TWINS(cuMemcpyDtoH, _v2, _ptds, 3020, (word)pageable, device, size());
    TWINS(cuMemcpyHtoA, _v2, _ptds, 3020, array, 16, host, size());
    TWINS(cuMemcpyAtoH, _v2, _ptds, 3020, host, array, 16, size());
    TWINS(cuMemcpy2D, _v2, _ptds, 3020, BOX(CUDA_MEMCPY2D, FROM_HOST));
    TWINS(cuMemcpy3D, _v2, _ptds, 3020, BOX(CUDA_MEMCPY3D, FROM_HOST, .Depth = 3));
}

#define MEMSETS(bits)                                                                              \
    TWINS(cuMemsetD##bits, _v2, _ptds, 3020, device, 1, size());                                   \
    TWINS(cuMemsetD##bits##Async, , _ptsz, 3020, device, 1, size(), 0);                            \
    TWINS(cuMemsetD2D##bits, _v2, _ptds, 3020, device, 8192, 1, size() / 100, 5);                  \
    TWINS(cuMemsetD2D##bits##Async, , _ptsz, 3020, device, 8192, 1, size() / 100, 5, 0)

/* All but the blocking copies queue up behind one long kernel. */
static void operations(void) {
    set_up();
    launch((CUfunction)kernel, NULL, 0);
    launch((CUfunction)kernel, NULL, 400 * NS_PER_MS);
    launches();
    batches();
    queued_copies();
    MEMSETS(8);
    MEMSETS(16);
    MEMSETS(32);
    blocking_copies();
}

static void waits_and_allocations(void) {
    set_up();
    CUevent event = new_event(0);
    CHECK(cuEventRecord(event, NULL));
    CALL(cuCtxSynchronize, , 2000, 0);
    CALL(cuCtxSynchronize, _v2, 13000, context);
    CALL(cuEventSynchronize, , 2000, (word)event);
    TWINS(cuStreamSynchronize, , _ptsz, 2000, 0);

    word address, pitch;
    CALL(cuMemAllocPitch, _v2, 3020, (word)&address, (word)&pitch, 100, 10, 4);
    CALL(cuMemFree, _v2, 3020, address);
    CALL(cuMemAlloc, _v2, 3020, (word)&address, 100);
    CALL(cuMemAllocManaged, , 6000, (word)&address, 100, CU_MEM_ATTACH_GLOBAL);
    CALL(cuMemAllocHost, _v2, 3020, (word)&address, 100);
    CALL(cuMemHostAlloc, , 3000, (word)&address, 100, 0);
    CALL(cuMemFreeHost, , 2000, address);
    TWINS(cuMemAllocAsync, , _ptsz, 11020, (word)&address, 100, 0);
    CALL(cuMemFreeAsync, , 11020, address, 0);
}

static void three_launches(void) {
    start(0);
    kernel = (word)load_kernel("routed");
    for (int i = 0; i < 3; i++)
        CALL(cuLaunchKernel, , 4000, kernel, 1, 1, 1, 32, 1, 1);
    CHECK(cuCtxSynchronize());
}

static void multi_device_launch(void) {
    CUDA_LAUNCH_PARAMS list[2];
    for (int i = 0; i < 2; i++) {
        start(i);
        list[i] = (CUDA_LAUNCH_PARAMS){
            load_kernel("everywhere"), 108, 1, 1, 64, 1, 1, 0, new_stream(0), NULL};
    }
    CALL(cuLaunchCooperativeKernelMultiDevice, , 9000, (word)list, 2, 0);
}

static void old_signatures(void) {
    set_up();
    batches();
    word noise = (word)0xdead << 32; /* The upper half of a 32-bit argument's register is free. */
    CALL(cuMemcpyHtoD, , 2000, noise | 0x1000, host, noise | 77);
    launch((CUfunction)kernel, NULL, 20 * NS_PER_MS);
    CALL(cuDevicePrimaryCtxReset, , 7000, 0);
    CHECK(cuCtxSetCurrent((CUcontext)peer_context));
    launch(load_kernel("before_release"), NULL, 20 * NS_PER_MS);
    CALL(cuDevicePrimaryCtxRelease, , 7000, 1);
}

SCENARIOS(SCENARIO(operations), SCENARIO(waits_and_allocations), SCENARIO(three_launches),
          SCENARIO(multi_device_launch), SCENARIO(old_signatures))
