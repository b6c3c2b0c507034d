#include "tests/simulator/driver/launch.h"

#include "tests/simulator/driver/collective.h"
#include "tests/simulator/driver/device.h"
#include "tests/simulator/driver/log.h"
#include "tests/simulator/driver/module.h"

#include <stdio.h>
#include <string.h>

#define KERNEL_BASE_NS 1500
#define WAVE_NS 2500

/* How many blocks an SM holds at once: as many as threads, registers and shared memory allow. */
static uint64_t resident_blocks(const struct function *function, uint64_t threads,
                                uint64_t dynamic_bytes) {
    uint64_t shared_bytes =
        dynamic_bytes + (uint64_t)function->code->static_shared_bytes + BLOCK_RESERVED_SHARED_BYTES;
    threads = roundup(threads, 32);
    return MIN(MIN(SM_BLOCKS, SM_THREADS / threads),
               MIN(SM_REGISTERS / (threads * module_function_registers(function)),
                   device_model()->sm_shared_bytes / shared_bytes));
}

static uint64_t threads_of(const CUDA_KERNEL_NODE_PARAMS *kernel) {
    return (uint64_t)kernel->blockDimX * kernel->blockDimY * kernel->blockDimZ;
}

/* Blocks run in waves, each of which fills the device. */
static uint64_t count_waves(const CUDA_KERNEL_NODE_PARAMS *kernel,
                            const struct function *function) {
    uint64_t resident = resident_blocks(function, threads_of(kernel), kernel->sharedMemBytes);
    uint64_t blocks = (uint64_t)kernel->gridDimX * kernel->gridDimY * kernel->gridDimZ;
    return MIN(howmany(blocks, device_model()->multiprocessors * MAX(resident, 1)), UINT32_MAX);
}

static const void *handle_of(const CUDA_KERNEL_NODE_PARAMS *kernel) {
    return kernel->func ? (const void *)kernel->func : (const void *)kernel->kern;
}

CUresult launch_describe(const struct call *call, const CUDA_KERNEL_NODE_PARAMS *kernel,
                         struct work *out) {
    struct function *function;
    TRY(module_find_function(call, handle_of(kernel), &function));
    const struct kernel_code *code = function->code;
    uint64_t threads = threads_of(kernel);
    unsigned most_dynamic_bytes =
        function->origin->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES];
    if (!threads || threads > BLOCK_THREADS || kernel->sharedMemBytes > most_dynamic_bytes ||
        !kernel->gridDimX || !kernel->gridDimY || !kernel->gridDimZ ||
        kernel->gridDimX > INT32_MAX || MAX(kernel->gridDimY, kernel->gridDimZ) > UINT16_MAX ||
        (code->parameters.count && !kernel->kernelParams == !kernel->extra))
        return CUDA_ERROR_INVALID_VALUE;
    if (threads > (uint64_t)function->origin->attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK])
        return code->max_threads ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    *out = (struct work){.kind = "kernel",
                         .duration_ns = config_kernel(code->name).duration_ns
                                            ?: KERNEL_BASE_NS +
                                                   WAVE_NS * (int64_t)count_waves(kernel, function),
                         .is_collective = collective_matches(code->name),
                         .node_type = CU_GRAPH_NODE_TYPE_KERNEL,
                         .kernel = kernel,
                         .code = code,
                         .kernel_name = code->name};
    return CUDA_SUCCESS;
}

static char *format_details(const CUDA_KERNEL_NODE_PARAMS *kernel, const struct function *function,
                            const unsigned *cluster) {
    char clustered[64] = "";
    if (cluster[0])
        snprintf(clustered, sizeof clustered, ",\"cluster\":[%u,%u,%u]", cluster[0], cluster[1],
                 cluster[2]);
    return memory_format(
        "\"name\":\"%s\",\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u],\"registers\":%d,"
        "\"static_shared_bytes\":%d,\"dynamic_shared_bytes\":%u%s",
        function->code->name, kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ,
        kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ,
        module_function_registers(function), function->code->static_shared_bytes,
        kernel->sharedMemBytes, clustered);
}

/* The size that the attributes give, which goes into `given` too, or else the kernel's own. */
static const unsigned *find_cluster(const struct function *function,
                                    const CUlaunchAttribute *attributes, unsigned count,
                                    unsigned given[3]) {
    for (unsigned i = 0; i < count; i++)
        if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(given, &attributes[i].value.clusterDim, 3 * sizeof *given);
    const int *required = &function->origin->attributes[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
    return given[0] ? given : (const unsigned *)required;
}

/* A cluster has up to 8 blocks, or 16 for a kernel that need not be portable. */
static CUresult check_cluster(const CUDA_KERNEL_NODE_PARAMS *kernel,
                              const struct function *function, const unsigned *size) {
    const int *attributes = function->origin->attributes;
    uint64_t blocks = (uint64_t)size[0] * size[1] * size[2];
    uint64_t most = !device_has_clusters()                                            ? 1
                    : attributes[CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] ? 16
                                                                                      : 8;
    if (size[0] && (!blocks || blocks > most || kernel->gridDimX % size[0] ||
                    kernel->gridDimY % size[1] || kernel->gridDimZ % size[2]))
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    return CUDA_SUCCESS;
}

static CUresult launch_with(struct call *call, CUstream handle, CUDA_KERNEL_NODE_PARAMS kernel,
                            const CUlaunchAttribute *attributes, unsigned attribute_count) {
    struct stream *stream;
    struct work work;
    TRY(stream_find(call, handle, &stream));
    TRY(launch_describe(call, &kernel, &work));
    struct function *function = (struct function *)kernel.func;
    if (function->context && function->context != context_owner(stream->context))
        return CUDA_ERROR_INVALID_HANDLE;
    const unsigned *cluster = find_cluster(function, attributes, attribute_count, work.cluster);
    TRY(check_cluster(&kernel, function, cluster));
    for (unsigned i = 0; i < attribute_count; i++)
        if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
            attributes[i].value.cooperative && count_waves(&kernel, function) > 1)
            return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    if (!function->context) { /* So that a captured node has `kern` and no `func`. */
        kernel.kern = (CUkernel)kernel.func;
        kernel.func = NULL;
    }
    module_load_function(call, function, stream->context->device);
    char *details = log_enabled() ? format_details(&kernel, function, cluster) : NULL;
    work.details = details;
    CUresult result = stream_submit(call, stream, work);
    free(details);
    return result;
}

static CUresult launch(struct call *call, CUstream handle, CUDA_KERNEL_NODE_PARAMS kernel) {
    return launch_with(call, handle, kernel, NULL, 0);
}

static const CUlaunchAttribute COOPERATIVE = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                              .value.cooperative = 1};

static CUresult get_occupancy(const struct call *call, int *out, CUfunction handle, int threads,
                              size_t dynamic_bytes) {
    struct function *function;
    TRY(threads > 0 ? module_find_function(call, handle, &function) : CUDA_ERROR_INVALID_VALUE);
    const int *attributes = function->origin->attributes;
    bool fits =
        threads <= attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] &&
        dynamic_bytes <= (size_t)attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES];
    return GIVE(out, fits ? (int)resident_blocks(function, threads, dynamic_bytes) : 0);
}

/* From a structure that has CUDA's usual members for a launch's shape. */
#define LAUNCH_OF(shape, function, arguments, more)                                                \
    (CUDA_KERNEL_NODE_PARAMS) {                                                                    \
        function, (shape)->gridDimX, (shape)->gridDimY, (shape)->gridDimZ, (shape)->blockDimX,     \
            (shape)->blockDimY, (shape)->blockDimZ, (shape)->sharedMemBytes, arguments, more,      \
            NULL, NULL                                                                             \
    }

/* A cluster lies within one group of multiprocessors. Real devices differ in the groups' sizes. */
static CUresult count_clusters(const struct call *call, int *out, CUfunction handle,
                               const CUlaunchConfig *shape) {
    static const uint64_t GROUPS[] = {18, 18, 16, 16, 16, 16, 16, 16};
    struct function *function;
    TRY(module_find_function(call, handle, &function));
    unsigned given[3] = {0};
    const unsigned *size = find_cluster(function, shape->attrs, shape->numAttrs, given);
    uint64_t threads = (uint64_t)shape->blockDimX * shape->blockDimY * shape->blockDimZ;
    if (!size[0] || !threads || !device_has_clusters())
        return CUDA_ERROR_INVALID_VALUE;
    TRY(check_cluster(&LAUNCH_OF(shape, handle, NULL, NULL), function, size));
    uint64_t resident = resident_blocks(function, threads, shape->sharedMemBytes);
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(GROUPS); i++)
        count += GROUPS[i] * resident / ((uint64_t)size[0] * size[1] * size[2]);
    return GIVE(out, (int)count);
}

static CUresult launch_on_devices(struct call *call, const CUDA_LAUNCH_PARAMS *list,
                                  unsigned count) {
    if (!list || !count)
        return CUDA_ERROR_INVALID_VALUE;
    for (const CUDA_LAUNCH_PARAMS *one = list; one < list + count; one++)
        TRY(launch(call, one->hStream, LAUNCH_OF(one, one->function, one->kernelParams, NULL)));
    return CUDA_SUCCESS;
}

/* The call that sets its block's shape is not offered, so a block is one thread. */
static CUresult launch_grid(struct call *call, CUfunction function, int width, int height,
                            CUstream stream) {
    return launch(
        call, stream,
        (CUDA_KERNEL_NODE_PARAMS){function, width, height, 1, 1, 1, 1, .kernelParams = NULL});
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
           launch_with(call, stream, LAUNCH_OF_PARAMETERS(NULL), &COOPERATIVE, 1))
ENTRY_PTSZ(cuLaunchKernelEx, 11060, COST_LAUNCH,
           (const CUlaunchConfig *shape, CUfunction function, void **arguments, void **extra),
           shape ? launch_with(call, shape->hStream, LAUNCH_OF(shape, function, arguments, extra),
                               shape->attrs, shape->numAttrs)
                 : CUDA_ERROR_INVALID_VALUE)
ENTRY(cuLaunch, 2000, COST_LAUNCH, (CUfunction function), launch_grid(call, function, 1, 1, NULL))
ENTRY(cuLaunchGrid, 2000, COST_LAUNCH, (CUfunction function, int width, int height),
      launch_grid(call, function, width, height, NULL))
ENTRY(cuLaunchGridAsync, 2000, COST_LAUNCH,
      (CUfunction function, int width, int height, CUstream stream),
      launch_grid(call, function, width, height, stream))
ENTRY(cuOccupancyMaxActiveClusters, 11070, 0,
      (int *out, CUfunction function, const CUlaunchConfig *shape),
      shape ? count_clusters(call, out, function, shape) : CUDA_ERROR_INVALID_VALUE)
ENTRY(cuLaunchCooperativeKernelMultiDevice, 9000, COST_LAUNCH,
      (CUDA_LAUNCH_PARAMS * list, unsigned count, UNUSED unsigned flags),
      launch_on_devices(call, list, count))
ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, NEEDS_CONTEXT,
      (int *out, CUfunction function, int threads, size_t dynamic_bytes),
      get_occupancy(call, out, function, threads, dynamic_bytes))
ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 7000, NEEDS_CONTEXT,
      (int *out, CUfunction function, int threads, size_t dynamic_bytes, UNUSED unsigned flags),
      get_occupancy(call, out, function, threads, dynamic_bytes))
