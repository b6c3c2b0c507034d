#include "preload/intercept/thunks.h"

#include "preload/life/lifecycle.h"
#include "preload/queue/notes.h"
#include "support/macros.h"

#include <stdatomic.h>

/* Shared with the assembly. */
extern const char THUNKS[] __attribute__((visibility("hidden")));
_Thread_local uint32_t thunk_taken;

void *_Atomic thunk_targets[(ENTRY_POINT_COUNT + BLAS_FUNCTION_COUNT) * THUNK_SLOTS];

struct call_route thunks_route(void) {
    static atomic_bool has_loaded;
    uint32_t thunk = thunk_taken;
    /* Another library's constructor may call the driver before ours has run. */
    if (!atomic_load_explicit(&has_loaded, memory_order_acquire)) {
        lifecycle_load();
        has_loaded = true;
    }
    return thunks_route_of(thunk);
}

void *thunks_address(size_t thunk) {
    return (void *)(THUNKS + thunk * THUNK_SIZE);
}

bool thunks_contain(const void *address) {
    return (uintptr_t)address - (uintptr_t)THUNKS <
           (size_t)ENTRY_POINT_COUNT * THUNK_SLOTS * THUNK_SIZE;
}

static size_t first_slot(const struct entry_point *entry) {
    return (size_t)(entry - ENTRY_POINTS) * THUNK_SLOTS;
}

void *thunks_wrap(const struct entry_point *entry, void *target) {
    if (thunks_contain(target))
        return target;
    size_t first = first_slot(entry);
    for (size_t thunk = first; thunk < first + THUNK_SLOTS; thunk++)
        if (thunk_targets[thunk] == target)
            return thunks_address(thunk);
    for (size_t thunk = first; thunk < first + THUNK_SLOTS; thunk++) {
        void *held = NULL;
        if (atomic_compare_exchange_strong(&thunk_targets[thunk], &held, target) || held == target)
            return thunks_address(thunk);
    }
    notes_post_coverage_gap(entry->symbol);
    return target;
}

void *thunks_unwrap(void *address) {
    return thunks_contain(address) ? thunk_targets[((const char *)address - THUNKS) / THUNK_SIZE]
                                   : address;
}

void thunks_keep_only(const struct entry_point *entry, void *const *live, int count) {
    for (size_t thunk = first_slot(entry); thunk < first_slot(entry) + THUNK_SLOTS; thunk++) {
        bool is_live = false;
        for (int i = 0; i < count; i++)
            is_live |= thunk_targets[thunk] == live[i];
        if (!is_live)
            thunk_targets[thunk] = NULL;
    }
}
