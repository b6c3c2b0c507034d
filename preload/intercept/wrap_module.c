/* Wrappers for the calls that load code and hand out kernels. */
#include "preload/base/driver.h"
#include "preload/cuda/images.h"
#include "preload/cuda/kernels.h"
#include "preload/intercept/wrappers.h"

static void learn_listed(CUkernel *listed, unsigned count, CUlibrary library) {
    unsigned held = 0;
    driver->library_get_kernel_count(&held, library);
    for (unsigned i = 0; i < MIN(count, held); i++)
        kernels_register_kernel(listed[i], library, NULL);
}

static void learn_functions(CUfunction *listed, unsigned count, CUmodule module) {
    unsigned held = 0;
    driver->module_get_function_count(&held, module);
    for (unsigned i = 0; i < MIN(count, held); i++)
        kernels_register_function(listed[i], module, NULL);
}

static bool is_cluster_size(CUfunction_attribute attribute) {
    return attribute >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
           attribute <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH;
}

static void note_attribute(CUfunction_attribute attribute) {
    if (is_cluster_size(attribute))
        kernels_forget_attributes();
}

// clang-format off
#define LIBRARY_PARAMETERS CUjit_option *jit_options, void **jit_values, unsigned jit_count,       \
    CUlibraryOption *options, void **values, unsigned count
#define LIBRARY_ARGUMENTS jit_options, jit_values, jit_count, options, values, count

WRAP_CALL(module_load, (CUmodule *out, const void *code), (out, code), ,
    kernels_load(*out, driver_current_context(), images_from_memory(code)))

WRAP_CALL(module_load_ex,
    (CUmodule *out, const void *code, unsigned count, CUjit_option *options, void **values),
    (out, code, count, options, values), ,
    kernels_load(*out, driver_current_context(), images_from_memory(code)))

WRAP_CALL(module_load_file, (CUmodule *out, const char *path), (out, path), ,
    kernels_load(*out, driver_current_context(), images_from_file(path)))

WRAP_CALL(library_load, (CUlibrary *out, const void *code, LIBRARY_PARAMETERS),
    (out, code, LIBRARY_ARGUMENTS), , kernels_load(*out, NULL, images_from_memory(code)))

WRAP_CALL(library_load_file, (CUlibrary *out, const char *path, LIBRARY_PARAMETERS),
    (out, path, LIBRARY_ARGUMENTS), , kernels_load(*out, NULL, images_from_file(path)))

/* Forgetting comes first, because another thread may be given the same handles at once. */
WRAP_CALL(module_unload, (CUmodule module), (module), kernels_unload(module), )
WRAP_CALL(library_unload, (CUlibrary library), (library), kernels_unload(library), )

WRAP_CALL(module_get_function, (CUfunction *out, CUmodule module, const char *symbol),
    (out, module, symbol), , kernels_register_function(*out, module, symbol))

WRAP_CALL(module_list_functions, (CUfunction *out, unsigned count, CUmodule module),
    (out, count, module), , learn_functions(out, count, module))

WRAP_CALL(function_load, (CUfunction function), (function), , )

WRAP_CALL(link_complete, (CUlinkState state, void **out, size_t *size), (state, out, size), , )

WRAP_CALL(library_get_kernel, (CUkernel *out, CUlibrary library, const char *symbol),
    (out, library, symbol), , kernels_register_kernel(*out, library, symbol))

WRAP_CALL(library_list_kernels, (CUkernel *out, unsigned count, CUlibrary library),
    (out, count, library), , learn_listed(out, count, library))

WRAP_CALL(library_get_module, (CUmodule *out, CUlibrary library), (out, library), ,
    kernels_register_module(*out, library))

WRAP_CALL(kernel_get_function, (CUfunction *out, CUkernel kernel), (out, kernel), ,
    kernels_register_instance(*out, kernel))

WRAP_QUIET(function_set_attribute,
    (CUfunction function, CUfunction_attribute attribute, int value),
    (function, attribute, value), !is_cluster_size(attribute), note_attribute(attribute))

WRAP_QUIET(kernel_set_attribute,
    (CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device),
    (attribute, value, kernel, device), !is_cluster_size(attribute), note_attribute(attribute))
// clang-format on
