#include "preload/intercept/nvtx/nvtx_loading.h"

#include "preload/base/loaded_object.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* In nvtx.c. */
struct nvtx_module;
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table);
int InitializeInjectionNvtxExtension(const struct nvtx_module *module);

/* The program's handle, which leads to our export even if `dlsym` goes around our hook. */
static _Thread_local void *lent;

static void *lend_handle(const char *path, int flags) {
    (void)path;
    (void)flags;
    return lent = loader_program_handle();
}

/* NVTX passes on the very pointer that `getenv` gave it. */
dlopen_function *nvtx_loading_choose_dlopen(const char *path) {
    bool is_ours = strcmp(loaded_object_file_name(path), "libwarpline.so") == 0;
    return is_ours && path == getenv("NVTX_INJECTION64_PATH") ? lend_handle : NULL;
}

/* NVTX closes the handle only if this fails. */
static int initialize(NvtxGetExportTableFunc_t get_export_table) {
    int errno_before = errno;
    int result = InitializeInjectionNvtx2(get_export_table);
    if (result)
        lent = NULL;
    errno = errno_before;
    return result;
}

static void *give_initializer(void *handle, const char *name) {
    (void)handle;
    (void)name;
    return initialize;
}

static int initialize_extension(const struct nvtx_module *module) {
    int errno_before = errno;
    int result = InitializeInjectionNvtxExtension(module);
    errno = errno_before;
    return result;
}

/* NVTX never closes the handle in which it has found this. */
static void *give_extension_initializer(void *handle, const char *name) {
    (void)handle;
    (void)name;
    lent = NULL;
    return initialize_extension;
}

dlsym_function *nvtx_loading_choose_dlsym(void *handle, const char *name) {
    if (!lent || handle != lent)
        return NULL;
    return strcmp(name, "InitializeInjectionNvtx2") == 0           ? give_initializer
           : strcmp(name, "InitializeInjectionNvtxExtension") == 0 ? give_extension_initializer
                                                                   : NULL;
}

bool nvtx_loading_take_back(void *handle) {
    if (!lent || handle != lent)
        return false;
    lent = NULL;
    return true;
}
