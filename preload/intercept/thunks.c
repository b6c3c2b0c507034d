#include "preload/intercept/thunks.h"

#include "preload/base/loader.h"
#include "preload/life/lifecycle.h"
#include "preload/queue/notes.h"
#include "support/macros.h"

#include <stdatomic.h>

/* Shared with the assembly. */
extern const char THUNKS[] __attribute__((visibility("hidden")));
_Thread_local uint32_t thunk_taken;

static void *_Atomic targets[ENTRY_POINT_COUNT * THUNK_SLOTS];

static CUresult absent(void) {
    return CUDA_ERROR_NOT_FOUND;
}

/* What a linked call would have reached. A plugin's driver may be outside the global scope, and
 * so may a stub under the driver's name that loads the driver when it is first called. */
static void *behind_export(const struct entry_point *entry) {
    loader_driver_symbol("cuInit"); /* Keeps the driver loaded for as long as we point into it. */
    void *target = loader_next_symbol(entry->symbol);
    target = target ? target : loader_driver_symbol(entry->symbol);
    return target ? target : loader_hidden_function(entry->symbol);
}

struct call_route thunks_route(void) {
    uint32_t thunk = thunk_taken;
    const struct entry_point *entry = &ENTRY_POINTS[thunk / THUNK_SLOTS];
    void *target = atomic_load_explicit(&targets[thunk], memory_order_acquire);
    if (!target) {
        lifecycle_load();
        target = behind_export(entry);
        if (!target)
            return (struct call_route){NULL, (void *)absent};
        atomic_store(&targets[thunk], target);
    }
    return (struct call_route){entry, target};
}

bool thunks_contain(const void *address) {
    return (uintptr_t)address - (uintptr_t)THUNKS < COUNT_OF(targets) * THUNK_SIZE;
}

void *thunks_wrap(const struct entry_point *entry, void *target) {
    if (thunks_contain(target))
        return target;
    lifecycle_load();
    size_t first = (size_t)(entry - ENTRY_POINTS) * THUNK_SLOTS;
    for (size_t thunk = first + 1; thunk < first + THUNK_SLOTS; thunk++) {
        void *held = NULL;
        if (atomic_compare_exchange_strong(&targets[thunk], &held, target) || held == target)
            return (void *)(THUNKS + thunk * THUNK_SIZE);
    }
    notes_post_coverage_gap(entry->symbol);
    return target;
}
