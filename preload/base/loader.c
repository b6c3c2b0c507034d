#include "preload/base/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#ifdef __aarch64__
#define GLIBC_BASE_VERSION "GLIBC_2.17"
#else
#define GLIBC_BASE_VERSION "GLIBC_2.2.5"
#endif

/* Racing threads find the same values, so none of these needs a lock. */
static dlsym_function *_Atomic base_dlsym, *_Atomic chained_dlsym;
static void *_Atomic driver_handle;

/* glibc's own dlsym. Asking by version skips interposers, whose hooks have no version. */
static UNINSTRUMENTED dlsym_function *glibc_dlsym(void) {
    if (!base_dlsym)
        base_dlsym = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", GLIBC_BASE_VERSION);
    return base_dlsym;
}

UNINSTRUMENTED dlsym_function *loader_chained_dlsym(void) {
    if (!chained_dlsym)
        chained_dlsym = (dlsym_function *)glibc_dlsym()(RTLD_NEXT, "dlsym");
    return chained_dlsym;
}

static void *clear_error_if_null(void *result) {
    if (!result)
        dlerror();
    return result;
}

void *loader_symbol(void *handle, const char *name) {
    return clear_error_if_null(glibc_dlsym()(handle, name));
}

void *loader_global_symbol(const char *name) {
    return loader_symbol(RTLD_DEFAULT, name);
}

void *loader_next_symbol(const char *name) {
    return loader_symbol(RTLD_NEXT, name);
}

void *loader_fail(const char *name) {
    return glibc_dlsym()(RTLD_NEXT, name);
}

static void *driver_library(void) {
    if (!driver_handle)
        driver_handle = clear_error_if_null(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
    return driver_handle;
}

void *loader_driver_symbol(const char *name) {
    void *library = driver_library();
    return library ? loader_symbol(library, name) : NULL;
}

static struct link_map *library_at(const void *address, Dl_info *info) {
    struct link_map *library = NULL;
    return dladdr1(address, info, (void **)&library, RTLD_DL_LINKMAP) ? library : NULL;
}

void *loader_symbol_of(const void *address, const char *name) {
    Dl_info info;
    struct link_map *library = library_at(address, &info);
    void *handle = library && *library->l_name
                       ? clear_error_if_null(dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD))
                       : NULL;
    if (!handle)
        return NULL;
    void *found = loader_symbol(handle, name);
    loader_close(handle);
    return found;
}

struct nth_library {
    int to_skip;
    char *path;
};

static int copy_nth_path(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    struct nth_library *nth = data;
    if (nth->to_skip-- > 0)
        return 0;
    nth->path = strdup(library->dlpi_name);
    return 1;
}

static bool is_foreign_function(const void *address) {
    Dl_info info, own;
    const ElfW(Sym) *symbol = NULL;
    return address && dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) &&
           dladdr(&driver_handle, &own) && info.dli_fbase != own.dli_fbase &&
           !(symbol && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT);
}

/* One library at a time, since `dlopen` inside `dl_iterate_phdr` can deadlock. */
void *loader_hidden_function(const char *name) {
    for (int index = 1;; index++) {
        struct nth_library nth = {.to_skip = index};
        if (!dl_iterate_phdr(copy_nth_path, &nth))
            return NULL;
        void *handle =
            nth.path ? clear_error_if_null(dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD)) : NULL;
        free(nth.path);
        void *found = handle ? loader_symbol(handle, name) : NULL;
        if (is_foreign_function(found))
            return found;
        if (handle)
            loader_close(handle);
    }
}

void *loader_open(const char *library) {
    return clear_error_if_null(dlopen(library, RTLD_NOW | RTLD_LOCAL));
}

int loader_close(void *handle) {
    return ((int (*)(void *))loader_next_symbol("dlclose"))(handle);
}

bool loader_precedes_us(const void *address) {
    Dl_info info;
    const struct link_map *wanted = library_at(address, &info);
    for (const struct link_map *l = library_at(&driver_handle, &info); l; l = l->l_prev)
        if (l == wanted)
            return true;
    return false;
}

bool loader_is_driver_export(const void *address) {
    Dl_info info;
    return dladdr(address, &info) && info.dli_saddr == address &&
           strncmp(info.dli_sname, "cu", 2) == 0 && loader_driver_symbol(info.dli_sname) == address;
}

const char *loader_own_path(void) {
    Dl_info info;
    return dladdr(&driver_handle, &info) ? info.dli_fname : "";
}

void loader_default_variable(const char *name, const char *value) {
    ((int (*)(const char *, const char *, int))loader_next_symbol("setenv"))(name, value, 0);
}
