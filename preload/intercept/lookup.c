/* The route in through dlsym. Any name but a driver's gets the answer that it always would. */
#include "preload/base/loader.h"
#include "preload/intercept/thunks.h"
#include "preload/origin/stacks.h"
#include "preload/queue/notes.h"

#include <dlfcn.h>

/* For a name that only we define in the global scope: the caller may still have a driver among its
 * own dependencies. */
static void *look_beside_caller(void *handle, const char *name) {
    void *found =
        handle == RTLD_DEFAULT ? loader_symbol_of(__builtin_return_address(0), name) : NULL;
    if (!found || thunks_contain(found))
        return loader_fail(name);
    return thunks_wrap(entry_point_find(name), found);
}

static void *look_and_wrap(void *handle, const char *name) {
    void *found = loader_chained_dlsym()(handle, name);
    const struct entry_point *entry = entry_point_find(name);
    if (found && !entry)
        notes_post_coverage_gap(name);
    if (!found || !entry)
        return found;
    /* The handle of the program itself reaches our exports. */
    if (found == loader_global_symbol(name) && thunks_contain(found) && !loader_next_symbol(name))
        return loader_fail(name);
    return thunks_wrap(entry, found);
}

/* Whether a search of the global scope would find our export with nothing behind it. */
static bool finds_empty_export(void *handle, const char *name, const void *caller) {
    return entry_point_find(name) && !loader_next_symbol(name) &&
           (handle == RTLD_NEXT ? loader_precedes_us(caller)
                                : thunks_contain(loader_global_symbol(name)));
}

static __attribute__((noinline)) dlsym_function *choose_for_driver(void *handle, const char *name,
                                                                   const void *caller) {
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT)
        return finds_empty_export(handle, name, caller) ? look_beside_caller : NULL;
    return entry_point_find(name) || entry_point_names_work(name) ? look_and_wrap : NULL;
}

/* Called by the assembly, which jumps to the result. Sanitizers look symbols up before they are
 * ready, so for their names nothing here may be instrumented or call a function they intercept. */
UNINSTRUMENTED dlsym_function *lookup_choose(void *handle, const char *name, const void *caller) {
    dlsym_function *ours = NULL;
    if (name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z')
        ours = choose_for_driver(handle, name, caller);
    return ours ? ours : loader_chained_dlsym();
}

/* Another library may be loaded at the same addresses, so remembered stacks expire. */
EXPORTED int dlclose(void *handle) {
    int result = loader_close(handle);
    stacks_notice_unload();
    return result;
}
