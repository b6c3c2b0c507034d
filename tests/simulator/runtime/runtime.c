#include "tests/simulator/runtime/runtime.h"

#include "support/macros.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define MAX_DEVICES 16

struct driver drivers[2];
static CUresult (*reset_primary)(CUdevice);
static CUresult open_result = (CUresult)cudaErrorInsufficientDriver;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic CUcontext primaries[MAX_DEVICES];
static __thread int current_device;
static __thread cudaError_t last_error;

static void look_up_all(PFN_cuGetProcAddress_v12000 resolve, struct driver *driver, int oldest,
                        cuuint64_t flags) {
#define LOOK_UP(name, version)                                                                     \
    resolve(#name, (void **)&driver->name, MAX(version, oldest), flags, NULL);
    DRIVER_FUNCTIONS(LOOK_UP)
}

static void open_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW), *nothing;
    PFN_cuGetProcAddress_v12000 resolve = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    if (!resolve || resolve("cuGetProcAddress", (void **)&resolve, 12000, 0, NULL))
        return;
    resolve("", &nothing, 0, 0, NULL);
    resolve("cuDevicePrimaryCtxReset", (void **)&reset_primary, 7000, 0, NULL);
    look_up_all(resolve, &drivers[LEGACY], 3000, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
    look_up_all(resolve, &drivers[PER_THREAD], 7000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    open_result = drivers->cuInit(0);
}

static CUresult retain(int device) {
    pthread_mutex_lock(&lock);
    CUcontext context = primaries[device];
    CUresult result = context ? CUDA_SUCCESS : drivers->cuDevicePrimaryCtxRetain(&context, device);
    primaries[device] = context;
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult runtime_start(bool wants_context) {
    static pthread_once_t opened = PTHREAD_ONCE_INIT;
    static __thread CUcontext current;
    pthread_once(&opened, open_driver);
    if (open_result || !wants_context || (current && current == primaries[current_device]))
        return open_result;
    CUresult result = retain(current_device);
    current = primaries[current_device];
    return result ?: drivers->cuCtxSetCurrent(current);
}

cudaError_t runtime_finish(CUresult result) {
    if (result && result != CUDA_ERROR_NOT_READY)
        last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

cudaError_t cudaPeekAtLastError(void) {
    return last_error;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error) {
    const char *text = NULL;
    runtime_start(false);
    if (drivers->cuGetErrorString)
        drivers->cuGetErrorString((CUresult)error, &text);
    return text ? text : "unrecognized error code";
}

static CUresult set_device(int device) {
    CUresult result =
        device < 0 || device >= MAX_DEVICES ? CUDA_ERROR_INVALID_DEVICE : retain(device);
    if (!result)
        current_device = device;
    return result ?: runtime_start(true);
}

static CUresult reset_device(void) {
    primaries[current_device] = NULL;
    return reset_primary(current_device);
}

static CUresult get_properties(struct cudaDeviceProp *out, int device) {
    memset(out, 0, sizeof *out);
    const struct {
        int *value;
        CUdevice_attribute attribute;
    } fields[] = {{&out->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
                  {&out->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
                  {&out->multiProcessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
                  {&out->maxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
                  {&out->warpSize, CU_DEVICE_ATTRIBUTE_WARP_SIZE}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        drivers->cuDeviceGetAttribute(fields[i].value, fields[i].attribute, device);
    return drivers->cuDeviceGetName(out->name, sizeof out->name, device)
               ?: drivers->cuDeviceTotalMem(&out->totalGlobalMem, device);
}

#define DEVICE_CALL(...) CALL_FOR(LEGACY, false, __VA_ARGS__)

DEVICE_CALL(cudaDriverGetVersion, (int *out), driver->cuDriverGetVersion(out))
DEVICE_CALL(cudaGetDeviceCount, (int *out), driver->cuDeviceGetCount(out))
DEVICE_CALL(cudaGetDevice, (int *out), (*out = current_device, CUDA_SUCCESS))
DEVICE_CALL(cudaSetDevice, (int device), set_device(device))
DEVICE_CALL(cudaDeviceReset, (void), reset_device())
DEVICE_CALL(cudaGetDeviceProperties, (struct cudaDeviceProp * out, int device),
            get_properties(out, device))
DEVICE_CALL(cudaDeviceGetAttribute, (int *out, enum cudaDeviceAttr attribute, int device),
            driver->cuDeviceGetAttribute(out, (CUdevice_attribute)attribute, device))
