/* The hooks on `dlsym`, `dlopen` and `dlclose`. binding.h makes the loader give out thunks, so
 * nearly every call is only passed on. */
#include "preload/base/driver_libraries.h"
#include "preload/base/loader.h"
#include "preload/intercept/binding.h"
#include "preload/intercept/nvtx/nvtx_loading.h"
#include "preload/intercept/thunks.h"
#include "preload/origin/stacks.h"
#include "preload/queue/notes.h"

#include <dlfcn.h>
#include <errno.h>

/* The answer is the driver's own function if we do not know it, or could not change its symbol. */
static void *look_and_wrap(void *handle, const char *name) {
    void *found = loader_chained_dlsym()(handle, name);
    int errno_after = errno;
    if (found && !thunks_contain(found) && driver_libraries_export(name, found)) {
        const struct entry_point *entry = entry_point_find(name);
        if (entry)
            found = thunks_wrap(entry, found);
        else
            notes_post_coverage_gap(name);
    }
    errno = errno_after;
    return found;
}

static __attribute__((noinline)) dlsym_function *choose_for_driver(void *handle, const char *name) {
    /* Once a driver is in use there is no need, and a forked child may find the loader's list of
     * objects locked for good, which `dlsym` itself does not mind. */
    if (!driver_libraries_are_kept())
        binding_catch_up();
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT)
        return NULL;
    return entry_point_find(name) || entry_point_names_work(name) ? look_and_wrap : NULL;
}

/* The assembly calls these two and jumps to the result, so that glibc still sees the program as its
 * caller: that decides the scope, the run path and the namespace. Sanitizers look symbols up before
 * they are ready, so for their names nothing here may be instrumented or call a function that they
 * intercept. */
UNINSTRUMENTED dlsym_function *lookup_choose_dlsym(void *handle, const char *name) {
    dlsym_function *ours = NULL;
    if (name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z')
        ours = choose_for_driver(handle, name);
    else if (name && name[0] == 'I')
        ours = nvtx_loading_choose_dlsym(handle, name);
    return ours ? ours : loader_chained_dlsym();
}

UNINSTRUMENTED dlopen_function *lookup_choose_dlopen(const char *path, int flags) {
    dlopen_function *ours = path && flags == RTLD_LAZY ? nvtx_loading_choose_dlopen(path) : NULL;
    return ours ? ours : loader_chained_dlopen();
}

/* Another library may be loaded at the same addresses, so remembered stacks expire. */
EXPORTED int dlclose(void *handle) {
    static __typeof__(dlclose) *_Atomic next_dlclose;
    if (nvtx_loading_take_back(handle))
        return 0;
    int errno_before = errno;
    if (!next_dlclose)
        next_dlclose = loader_next_symbol("dlclose");
    driver_libraries_before_close();
    errno = errno_before;
    int result = next_dlclose(handle);
    stacks_notice_unload();
    return result;
}
