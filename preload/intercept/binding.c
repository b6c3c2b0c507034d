#include "preload/intercept/binding.h"

#include "preload/base/driver_libraries.h"
#include "preload/base/loader.h"
#include "preload/base/redirect.h"
#include "preload/intercept/blas/libraries.h"
#include "preload/intercept/thunks.h"
#include "preload/origin/stacks.h"
#include "preload/origin/unwinder.h"
#include "preload/queue/notes.h"
#include "support/macros.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/gmon.h>
#include <unistd.h>

static const char PROFILING_HOOK[] = "__gmon_start__";

static _Atomic uint64_t seen_loads, seen_unloads;
static atomic_bool has_seen_driver;

/* The functions of one library that have just been given thunks. */
struct binding_change {
    void *functions[ENTRY_POINT_COUNT], *thunks[ENTRY_POINT_COUNT];
    uintptr_t low, high; /* They all lie in here. */
    bool has_failed;
};

static void *choose_thunk(const char *name, void *target, void *data) {
    const struct binding_change *change = data;
    const struct entry_point *entry = name ? entry_point_find(name) : NULL;
    for (int i = 0; i < ENTRY_POINT_COUNT; i++)
        if (change->functions[i] == target && (!name || entry == &ENTRY_POINTS[i]))
            return change->thunks[i];
    return NULL;
}

static bool change_references(const struct loaded_object *object, void *data) {
    struct binding_change *change = data;
    struct redirect redirect = {.object = object};
    redirect_references(&redirect, change->low, change->high, choose_thunk, change);
    change->has_failed |= !redirect_finish(&redirect);
    return false;
}

static void *function_in(const struct loaded_object *library, const struct entry_point *entry) {
    return loaded_object_address(library, loaded_object_find_function(library, entry->symbol));
}

/* A driver that is loaded and unloaded over and over would otherwise use up the slots. Once it has
 * been called it stays, and the slots may also hold what its resolver gave. */
static void free_slots_of_unloaded(const struct driver_libraries *libraries,
                                   const struct entry_point *entry) {
    void *live[DRIVER_LIBRARY_LIMIT];
    for (int i = 0; i < libraries->count; i++)
        live[i] = thunks_unwrap(function_in(&libraries->items[i], entry));
    if (!driver_libraries_are_kept())
        thunks_keep_only(entry, live, libraries->count);
}

static bool take_over(const struct driver_libraries *libraries,
                      const struct loaded_object *library) {
    struct binding_change change = {.low = UINTPTR_MAX};
    struct redirect redirect = {.object = library};
    for (int i = 0; i < ENTRY_POINT_COUNT; i++) {
        Elf64_Sym *symbol = loaded_object_find_function(library, ENTRY_POINTS[i].symbol);
        if (!symbol || !loaded_object_segment(library, (void *)(library->bias + symbol->st_value)))
            continue;
        free_slots_of_unloaded(libraries, &ENTRY_POINTS[i]);
        void *function = change.functions[i] = loaded_object_address(library, symbol);
        change.thunks[i] = thunks_wrap(&ENTRY_POINTS[i], function);
        change.low = MIN(change.low, (uintptr_t)function);
        change.high = MAX(change.high, (uintptr_t)function + 1);
        redirect_definition(&redirect, symbol, change.thunks[i]);
    }
    change.has_failed = !redirect_finish(&redirect);
    if (change.high)
        loaded_objects_visit(change_references, &change);
    return !change.has_failed;
}

/* A library that has been taken over has no entry point left in it, so that most loads end here. */
static bool is_new(const struct loaded_object *library) {
    for (int i = 0; i < ENTRY_POINT_COUNT; i++) {
        const Elf64_Sym *symbol = loaded_object_find_function(library, ENTRY_POINTS[i].symbol);
        if (symbol)
            return loaded_object_segment(library, (void *)(library->bias + symbol->st_value));
    }
    return false;
}

static void take_over_new_drivers(void *has_failed) {
    struct driver_libraries libraries;
    driver_libraries_list(&libraries);
    driver_libraries_set_unwrapper(thunks_unwrap);
    for (int i = 0; i < libraries.count; i++)
        if (is_new(&libraries.items[i]) && !take_over(&libraries, &libraries.items[i]))
            *(bool *)has_failed = true;
    if (libraries.count)
        has_seen_driver = true;
    blas_libraries_take_over_new();
    seen_loads = loaded_objects_count().loads;
}

static void redirect_new_drivers(void) {
    bool has_failed = false;
    if (loaded_objects_count().loads != seen_loads)
        loaded_objects_freeze(take_over_new_drivers, &has_failed);
    if (has_failed)
        notes_post("coverage", "The system refused to make the loader's tables writable. Calls "
                               "that are linked to the driver may be missing.");
}

void binding_catch_up(void) {
    int errno_before = errno;
    redirect_new_drivers();
    /* An object that does not depend on the C library can start before it. A `dlopen` would then
     * start the C library, without the program's arguments and environment. */
    if (has_seen_driver && environ)
        unwinder_open();
    errno = errno_before;
}

/* A program that is built with -pg has a `__gmon_start__` of its own, which must still run. */
static void (*_Atomic other_hook)(void);

static __attribute__((noinline)) void notice_object(void) {
    binding_catch_up();
    /* A plugin with deep binding calls `dlclose` without our hook. */
    uint64_t unloads = loaded_objects_count().unloads;
    if (atomic_exchange(&seen_unloads, unloads) != unloads)
        stacks_notice_unload();
    if (other_hook)
        other_hook();
}

/* A recorder that is built with a sanitizer gets here before the constructor that starts it. */
static UNINSTRUMENTED void on_object_starting(void) {
#if defined __SANITIZE_ADDRESS__
    extern void __asan_init(void);
    __asan_init();
#elif defined __SANITIZE_THREAD__
    extern void __tsan_init(void);
    __tsan_init();
#endif
    notice_object();
}

EXPORTED void __gmon_start__(void) __attribute__((alias("on_object_starting")));

static bool chain_other_hook(const struct loaded_object *object, void *unused) {
    (void)unused;
    Elf64_Sym *symbol = loaded_object_find_function(object, PROFILING_HOOK);
    if (!symbol || loaded_object_segment(object, &other_hook))
        return false;
    other_hook = loaded_object_address(object, symbol);
    struct redirect redirect = {.object = object};
    redirect_definition(&redirect, symbol, on_object_starting);
    redirect_finish(&redirect);
    return true;
}

static void get_ahead_of_other_hook(void *unused) {
    loaded_objects_visit(chain_other_hook, unused);
}

static void share_hook(void) {
    if (!other_hook && (loader_global_symbol(PROFILING_HOOK) != on_object_starting ||
                        loader_next_symbol(PROFILING_HOOK)))
        loaded_objects_freeze(get_ahead_of_other_hook, NULL);
}

/* The hook of -pg calls this from the first `_init` of all. */
EXPORTED void __monstartup(unsigned long lowpc, unsigned long highpc) {
    share_hook();
    binding_catch_up();
    ((__typeof__(__monstartup) *)loader_next_symbol("__monstartup"))(lowpc, highpc);
}

/* For a hook of any other kind. Earlier constructors may have left an error for `dlerror`. */
__attribute__((constructor)) static void start_beside_other_hook(void) {
    int errno_before = errno;
    share_hook();
    redirect_new_drivers();
    errno = errno_before;
}
