/* Modules and libraries, and the functions and kernels in them. */
#pragma once

#include "tests/simulator/driver/context.h"
#include "tests/simulator/driver/image.h"

/* A CUfunction, or a CUkernel if it has no context. */
struct function {
    struct handle handle;
    struct module *module;
    struct context *context;
    const struct kernel_code *code;
    uint32_t loaded_devices; /* A bit for each. */
};

/* Takes either kind of handle, as a launch does. */
CUresult module_find_function(const struct call *call, const void *handle, struct function **out);

int module_function_registers(const struct function *function);
void module_drop_context(const struct context *context);
