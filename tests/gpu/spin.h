/* A one-thread kernel that lasts as long as it is told, by the device's own clock. */
#pragma once

#include "tests/programs/program.h"

/* `first` is PTX that runs before the wait. */
static inline CUfunction load_spin_for(const char *name, const char *target, const char *first) {
    char ptx[1024];
    snprintf(ptx, sizeof ptx,
             ".version 7.8\n.target %s\n.address_size 64\n"
             ".visible .entry %s(.param .u64 duration)\n{\n"
             ".reg .u64 %%end, %%now;\n.reg .pred %%early;\n%s\n"
             "ld.param.u64 %%end, [duration];\n"
             "mov.u64 %%now, %%globaltimer;\n"
             "add.u64 %%end, %%end, %%now;\n"
             "AGAIN:\n"
             "mov.u64 %%now, %%globaltimer;\n"
             "setp.lt.u64 %%early, %%now, %%end;\n"
             "@%%early bra AGAIN;\n"
             "ret;\n}\n",
             target, name, first);
    CUmodule module;
    CUfunction function;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&function, module, name));
    return function;
}

static inline CUfunction load_spin(const char *name) {
    return load_spin_for(name, "sm_75", "");
}

static inline void spin(CUfunction function, CUstream stream, int64_t duration_ns) {
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&duration_ns}, NULL));
}

/* A probe's output is lines of a name and a whole number. It is flushed: the next call may crash.
 */
static inline void observe(const char *name, int64_t value) {
    printf("%s %lld\n", name, (long long)value);
    fflush(stdout);
}
