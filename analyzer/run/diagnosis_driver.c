/* The checks of diagnosis.h that load the driver. */
#include "analyzer/run/child.h"
#include "analyzer/run/diagnosis.h"
#include "analyzer/symbols/elf_file.h"
#include "schema/entry_points.h"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_S = 60, FIRST_VERSION_WITH_PARAMETERS = 12040 };

#define MAJOR_MINOR(version) (version) / 1000, (version) % 1000 / 10
#define FIND(driver, function) ((__typeof__(function) *)dlsym(driver, #function))

/* A bare name whose listed symbols all have a suffix is the 32-bit form that ended with CUDA 3.2.
 */
static bool is_accounted_for(const char *symbol) {
    for (size_t i = 0; i < ENTRY_POINT_COUNT; i++)
        if (strcmp(ENTRY_POINTS[i].name, symbol) == 0)
            return true;
    return entry_point_find(symbol);
}

static enum health check_coverage(const char *path) {
    Elf *elf = elf_file_open(path);
    elf_functions exports = elf_file_functions(elf, SHT_DYNSYM);
    enum health health = HEALTH_GOOD;
    size_t covered = 0;
    ARRAY_EACH (function, exports) {
        if (!entry_point_names_work(function->name))
            continue;
        covered += entry_point_find(function->name) != NULL;
        if (!is_accounted_for(function->name))
            health |=
                diagnosis_say(HEALTH_WARNING, "coverage",
                              "Upgrade warpline. A session says so if its program asks for it.",
                              "work submitted by %s is not recorded", function->name);
    }
    ARRAY_FREE(exports);
    elf_end(elf);
    if (!covered)
        return diagnosis_say(HEALTH_PROBLEM, "coverage",
                             "Put NVIDIA's driver first on LD_LIBRARY_PATH.",
                             "found no launch or copy entry point in %s", path);
    return health ? health
                  : diagnosis_say(HEALTH_GOOD, "coverage", NULL,
                                  "all %zu launch, copy and memset entry points are intercepted",
                                  covered);
}

static enum health check_version(void *driver, const char *path) {
    int version = 0;
    if (!FIND(driver, cuDriverGetVersion) || FIND(driver, cuDriverGetVersion)(&version))
        return diagnosis_say(HEALTH_PROBLEM, "driver",
                             "Take the toolkit's stubs folder off LD_LIBRARY_PATH.",
                             "%s gives no version: it is a stub, not a driver", path);
    if (version < FIRST_VERSION_WITH_PARAMETERS)
        return diagnosis_say(HEALTH_WARNING, "driver",
                             "Upgrade to driver 550 (CUDA 12.4) or newer.",
                             "%s is for CUDA %d.%d, which cannot describe a kernel's arguments",
                             path, MAJOR_MINOR(version));
    if (version > ENTRY_POINTS_VERSION)
        return diagnosis_say(HEALTH_WARNING, "driver", "Upgrade warpline if coverage has gaps.",
                             "%s is for CUDA %d.%d; this warpline knows entry points up to %d.%d",
                             path, MAJOR_MINOR(version), MAJOR_MINOR(ENTRY_POINTS_VERSION));
    return diagnosis_say(HEALTH_GOOD, "driver", NULL, "%s, for CUDA %d.%d", path,
                         MAJOR_MINOR(version));
}

static const char *remedy_for(CUresult result) {
    if (result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH ||
        result == CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE)
        return "This libcuda does not suit the kernel's module: reboot, or drop cuda-compat.";
    if (result == CUDA_ERROR_NO_DEVICE && getenv("CUDA_VISIBLE_DEVICES"))
        return "CUDA_VISIBLE_DEVICES is set: check that it names a GPU of this machine.";
    return "Check that nvidia-smi shows a GPU. A container needs --gpus, and a job an allocation.";
}

static enum health check_devices(void *driver) {
    int count = 0;
    CUdevice device = 0;
    char name[256] = "";
    CUresult result = FIND(driver, cuInit)(0);
    result = result ? result : FIND(driver, cuDeviceGetCount)(&count);
    result = result ? result : FIND(driver, cuDeviceGet)(&device, 0);
    result = result ? result : FIND(driver, cuDeviceGetName)(name, sizeof name, device);
    if (result == CUDA_SUCCESS)
        return diagnosis_say(HEALTH_GOOD, "devices", NULL, "%d; the first is %s", count, name);
    const char *cause = NULL;
    FIND(driver, cuGetErrorName)(result, &cause);
    return diagnosis_say(HEALTH_PROBLEM, "devices", remedy_for(result),
                         "CUDA does not start: %s (%d)", cause ? cause : "error", (int)result);
}

static enum health check_nvml(void) {
    if (dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL))
        return diagnosis_say(HEALTH_GOOD, "samples", NULL, "libnvidia-ml.so.1 loads");
    return diagnosis_say(
        HEALTH_WARNING, "samples",
        "It comes with the driver. A container needs the \"utility\" capability.",
        "without libnvidia-ml.so.1, utilisation, clocks and power are not sampled");
}

static int check_all(__attribute__((unused)) void *argument) {
    alarm(PATIENCE_S);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    struct link_map *module = NULL;
    if (!driver || dlinfo(driver, RTLD_DI_LINKMAP, &module) != 0)
        return diagnosis_say(HEALTH_PROBLEM, "driver",
                             "Install NVIDIA's driver, or run this on a machine that has a GPU.",
                             "%s", dlerror());
    enum health health = check_version(driver, module->l_name);
    if (health == HEALTH_PROBLEM)
        return health;
    health |= check_coverage(module->l_name);
    health |= check_devices(driver);
    return (int)(health | check_nvml());
}

enum health diagnose_driver(void) {
    static const char REMEDY[] = "See whether nvidia-smi works, and what dmesg says.";
    struct error error;
    int status = 0;
    if (!child_run(check_all, NULL, &status, &error))
        return diagnosis_say(HEALTH_PROBLEM, "driver", NULL, "%s", error.message);
    if (WIFEXITED(status))
        return (enum health)WEXITSTATUS(status);
    if (WTERMSIG(status) == SIGALRM)
        return diagnosis_say(HEALTH_PROBLEM, "driver", REMEDY, "no answer in %d s", PATIENCE_S);
    return diagnosis_say(HEALTH_PROBLEM, "driver", REMEDY, "the check ended with: %s",
                         strsignal(WTERMSIG(status)));
}
