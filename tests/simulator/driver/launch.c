#include "tests/simulator/driver/launch.h"

#include "tests/simulator/driver/collective.h"
#include "tests/simulator/driver/device.h"
#include "tests/simulator/driver/log.h"
#include "tests/simulator/driver/module.h"

#define KERNEL_BASE_NS 1500
#define WAVE_NS 2500

/* Blocks run in waves, each as large as threads, registers and shared memory allow. */
static int64_t modelled_duration_ns(const CUDA_KERNEL_NODE_PARAMS *kernel, uint64_t threads,
                                    uint64_t registers, uint64_t shared_bytes) {
    threads = roundup(threads, 32);
    uint64_t resident =
        MIN(MIN(SM_BLOCKS, SM_THREADS / threads),
            MIN(SM_REGISTERS / (threads * registers), SM_SHARED_BYTES / shared_bytes));
    uint64_t blocks = (uint64_t)kernel->gridDimX * kernel->gridDimY * kernel->gridDimZ;
    uint64_t waves = howmany(blocks, DEVICE_SMS * MAX(resident, 1));
    return KERNEL_BASE_NS + WAVE_NS * (int64_t)MIN(waves, UINT32_MAX);
}

static const void *handle_of(const CUDA_KERNEL_NODE_PARAMS *kernel) {
    return kernel->func ? (const void *)kernel->func : (const void *)kernel->kern;
}

CUresult launch_describe(const struct call *call, const CUDA_KERNEL_NODE_PARAMS *kernel,
                         struct work *out) {
    struct function *function;
    TRY(module_find_function(call, handle_of(kernel), &function));
    const struct kernel_code *code = function->code;
    uint64_t threads = (uint64_t)kernel->blockDimX * kernel->blockDimY * kernel->blockDimZ;
    uint64_t shared_bytes = (uint64_t)kernel->sharedMemBytes + (uint64_t)code->static_shared_bytes +
                            BLOCK_RESERVED_SHARED_BYTES;
    if (!threads || threads > BLOCK_THREADS || shared_bytes > SM_SHARED_BYTES ||
        !kernel->gridDimX || !kernel->gridDimY || !kernel->gridDimZ ||
        kernel->gridDimX > INT32_MAX || MAX(kernel->gridDimY, kernel->gridDimZ) > UINT16_MAX ||
        (code->parameters.count && !kernel->kernelParams == !kernel->extra))
        return CUDA_ERROR_INVALID_VALUE;
    uint64_t registers = (uint64_t)module_function_registers(function);
    *out = (struct work){.kind = "kernel",
                         .duration_ns =
                             config_kernel(code->name).duration_ns
                                 ?: modelled_duration_ns(kernel, threads, registers, shared_bytes),
                         .is_collective = collective_matches(code->name),
                         .node_type = CU_GRAPH_NODE_TYPE_KERNEL,
                         .kernel = kernel,
                         .kernel_name = code->name};
    return CUDA_SUCCESS;
}

static char *format_details(const CUDA_KERNEL_NODE_PARAMS *kernel,
                            const struct function *function) {
    return memory_format(
        "\"name\":\"%s\",\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u],\"registers\":%d,"
        "\"static_shared_bytes\":%d,\"dynamic_shared_bytes\":%u",
        function->code->name, kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ,
        kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ,
        module_function_registers(function), function->code->static_shared_bytes,
        kernel->sharedMemBytes);
}

static void load_lazily(struct call *call, struct function *function, CUdevice device) {
    bool loaded = function->loaded_devices & (1U << device);
    function->loaded_devices |= 1U << device;
    if (!loaded && config.load_ns)
        call_pause(call, call->now_ns + config.load_ns);
}

static CUresult launch(struct call *call, CUstream handle, CUDA_KERNEL_NODE_PARAMS kernel) {
    struct stream *stream;
    struct work work;
    TRY(stream_find(call, handle, &stream));
    TRY(launch_describe(call, &kernel, &work));
    struct function *function = (struct function *)kernel.func;
    if (function->context && function->context != context_owner(stream->context))
        return CUDA_ERROR_INVALID_HANDLE;
    if (!function->context) { /* So that a captured node has `kern` and no `func`. */
        kernel.kern = (CUkernel)kernel.func;
        kernel.func = NULL;
    }
    load_lazily(call, function, stream->context->device);
    char *details = log_enabled() ? format_details(&kernel, function) : NULL;
    work.details = details;
    CUresult result = stream_submit(call, stream, work);
    free(details);
    return result;
}

/* From a structure that has CUDA's usual members for a launch's shape. */
#define LAUNCH_OF(shape, function, arguments, more)                                                \
    (CUDA_KERNEL_NODE_PARAMS) {                                                                    \
        function, (shape)->gridDimX, (shape)->gridDimY, (shape)->gridDimZ, (shape)->blockDimX,     \
            (shape)->blockDimY, (shape)->blockDimZ, (shape)->sharedMemBytes, arguments, more,      \
            NULL, NULL                                                                             \
    }

static CUresult launch_on_devices(struct call *call, const CUDA_LAUNCH_PARAMS *list,
                                  unsigned count) {
    if (!list || !count)
        return CUDA_ERROR_INVALID_VALUE;
    for (const CUDA_LAUNCH_PARAMS *one = list; one < list + count; one++)
        TRY(launch(call, one->hStream, LAUNCH_OF(one, one->function, one->kernelParams, NULL)));
    return CUDA_SUCCESS;
}

#define SHAPE_PARAMETERS                                                                           \
    CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,      \
        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,                \
        void **arguments
#define LAUNCH_OF_PARAMETERS(more)                                                                 \
    (CUDA_KERNEL_NODE_PARAMS) {                                                                    \
        function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, arguments,      \
            more, NULL, NULL                                                                       \
    }

ENTRY_PTSZ(cuLaunchKernel, 4000, COST_LAUNCH, (SHAPE_PARAMETERS, void **extra),
           launch(call, stream, LAUNCH_OF_PARAMETERS(extra)))
ENTRY_PTSZ(cuLaunchCooperativeKernel, 9000, COST_LAUNCH, (SHAPE_PARAMETERS),
           launch(call, stream, LAUNCH_OF_PARAMETERS(NULL)))
ENTRY_PTSZ(cuLaunchKernelEx, 11060, COST_LAUNCH,
           (const CUlaunchConfig *shape, CUfunction function, void **arguments, void **extra),
           shape ? launch(call, shape->hStream, LAUNCH_OF(shape, function, arguments, extra))
                 : CUDA_ERROR_INVALID_VALUE)
ENTRY(cuLaunchCooperativeKernelMultiDevice, 9000, COST_LAUNCH,
      (CUDA_LAUNCH_PARAMS * list, unsigned count, UNUSED unsigned flags),
      launch_on_devices(call, list, count))
