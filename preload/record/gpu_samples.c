#include "preload/record/gpu_samples.h"

#include "preload/record/clock.h"
#include "preload/record/devices.h"
#include "preload/record/loader.h"
#include "preload/record/messages.h"
#include "preload/record/notes.h"
#include "preload/record/recorder.h"
#include "preload/record/worker.h"

#include <stdio.h>

#define SAMPLE_EVERY_NS (500 * NS_PER_MS)

/* Not every toolkit has nvml.h. These are its documented types; each function returns 0 on success.
 */
typedef struct nvml_device *nvml_device;
struct nvml_utilization {
    unsigned gpu, memory;
};
struct nvml_memory {
    unsigned long long total, free, used;
};
enum { NVML_CLOCK_SM = 1, NVML_CLOCK_MEMORY = 2, NVML_TEMPERATURE_GPU = 0 };

#define EACH_NVML_CALL(X)                                                                          \
    X(Init_v2, (void))                                                                             \
    X(DeviceGetHandleByUUID, (const char *, nvml_device *))                                        \
    X(DeviceGetUtilizationRates, (nvml_device, struct nvml_utilization *))                         \
    X(DeviceGetMemoryInfo, (nvml_device, struct nvml_memory *))                                    \
    X(DeviceGetClockInfo, (nvml_device, int, unsigned *))                                          \
    X(DeviceGetPowerUsage, (nvml_device, unsigned *))                                              \
    X(DeviceGetTemperature, (nvml_device, int, unsigned *))                                        \
    X(DeviceGetCurrentClocksThrottleReasons, (nvml_device, unsigned long long *))

static struct {
#define FIELD(name, parameters) int(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    EACH_NVML_CALL(FIELD)
} nvml;

static struct watched {
    atomic_bool wanted;
    char uuid[GPU_UUID_SIZE];
    nvml_device handle;
    int64_t last_ns;
} devices[DEVICE_LIMIT];

struct sample {
    int64_t columns[11];
};

static void run(void);

static struct worker worker = {.name = "warpline-nvml", .run = run};

static int missing(void) {
    return 1;
}

static bool load(void) {
    void *library = loader_open("libnvidia-ml.so.1");
    if (!library)
        return false;
#define FIND(name, parameters)                                                                     \
    nvml.name = loader_symbol(library, "nvml" #name);                                              \
    nvml.name = nvml.name ? nvml.name : (void *)missing;
    EACH_NVML_CALL(FIND)
    return nvml.Init_v2() == 0;
}

static void store(const void *body, struct session *session) {
    const struct sample *sample = body;
    struct value values[COUNT_OF(sample->columns)];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = value_integer(sample->columns[i]);
    session_insert(session, "gpu_samples", values, COUNT_OF(values));
}

static void take_sample(int device, struct watched *watched) {
    nvml_device handle = watched->handle;
    struct nvml_utilization busy;
    struct nvml_memory memory;
    unsigned sm_mhz, memory_mhz, power_mw, temperature;
    unsigned long long reasons;
    bool has_busy = nvml.DeviceGetUtilizationRates(handle, &busy) == 0;
    int64_t now_ns = clock_now_ns();
#define READ(call, value) (nvml.call == 0 ? (int64_t)(value) : UNKNOWN)
    struct sample sample = {{
        device,
        now_ns,
        watched->last_ns,
        has_busy ? (int64_t)busy.gpu : UNKNOWN,
        has_busy ? (int64_t)busy.memory : UNKNOWN,
        READ(DeviceGetMemoryInfo(handle, &memory), memory.used),
        READ(DeviceGetClockInfo(handle, NVML_CLOCK_SM, &sm_mhz), sm_mhz),
        READ(DeviceGetClockInfo(handle, NVML_CLOCK_MEMORY, &memory_mhz), memory_mhz),
        READ(DeviceGetPowerUsage(handle, &power_mw), power_mw),
        READ(DeviceGetTemperature(handle, NVML_TEMPERATURE_GPU, &temperature), temperature),
        READ(DeviceGetCurrentClocksThrottleReasons(handle, &reasons), reasons),
    }};
    watched->last_ns = now_ns;
    messages_send(store, &sample, sizeof sample);
}

static void sample_all(void) {
    for (int device = 0; device < DEVICE_LIMIT; device++) {
        struct watched *watched = &devices[device];
        if (watched->wanted && !watched->handle &&
            nvml.DeviceGetHandleByUUID(watched->uuid, &watched->handle) != 0) {
            notes_post("samples", "Device %d has no samples: NVML does not know it.", device);
            watched->wanted = false;
        }
        if (watched->wanted)
            take_sample(device, watched);
    }
}

static void run(void) {
    if (!load()) {
        notes_post("samples", "GPU utilisation, clocks and power were not sampled: NVML "
                              "(libnvidia-ml.so.1) did not load.");
        return;
    }
    recorder_precede_exit_handlers();
    for (bool going = true; going;) {
        going = worker_sleep(&worker, SAMPLE_EVERY_NS);
        sample_all();
    }
}

void gpu_samples_watch(int device, const char *uuid) {
    static atomic_bool started;
    snprintf(devices[device].uuid, GPU_UUID_SIZE, "%s", uuid);
    devices[device].last_ns = clock_now_ns();
    devices[device].wanted = true;
    if (recorder_phase != PHASE_RUNNING || atomic_exchange(&started, true))
        return;
    recorder_precede_exit_handlers(); /* There is a context now, which brought handlers with it. */
    worker_start(&worker);
}

void gpu_samples_stop(void) {
    worker_stop(&worker, SAMPLE_EVERY_NS);
}
