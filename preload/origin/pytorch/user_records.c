#include "preload/origin/pytorch/user_records.h"

#include "preload/base/hot.h"
#include "preload/base/phase.h"
#include "preload/base/redirect.h"

#include <string.h>

#define CONSTRUCTOR "_ZN2at14RecordFunctionC1ENS_11RecordScopeE"

enum { INLINE_OBSERVERS = 4, PLACE_IN_RECORD = 8 };

/* An `at::StepCallbacks`: the observers that one record calls. */
struct record_observers {
    struct observer_pair *first;
    uint32_t count, capacity;
    struct observer_pair {
        void (*start)(void);
        void (*end)(const struct pytorch_record *record);
    } pairs[INLINE_OBSERVERS];
    uint64_t thread;
    uint8_t scope;
    bool needs[3];
};

static HOT_DATA void (*construct_with)(void *record, struct record_observers *observers);
static HOT_DATA bool (*is_enabled_here)(void);
static HOT_DATA struct observer_pair ours;
static HOT_DATA atomic_bool is_observing;

static const struct record_observers *observers_of(const void *record) {
    return (const void *)((const char *)record + PLACE_IN_RECORD);
}

/* Beside four other observers of the scope there is none, and the range goes unseen. */
static bool has_room(const struct record_observers *observers) {
    return observers->first == observers->pairs && observers->capacity == INLINE_OBSERVERS &&
           observers->count < INLINE_OBSERVERS;
}

/* Ours is called first, as an observer of all threads would be. Destroying a record that has not
 * started calls none. */
static void add_observer(void *record) {
    struct record_observers more = *observers_of(record);
    more.first = more.pairs;
    memmove(more.pairs + 1, more.pairs, more.count++ * sizeof ours);
    more.pairs[0] = ours;
    pytorch.destroy(record);
    construct_with(record, &more);
}

static HOT_CODE void construct_observed(void *record, uint8_t scope) {
    pytorch.construct(record, scope);
    if (scope == SCOPE_USER && is_observing && !phase_is_disabled() && is_enabled_here() &&
        has_room(observers_of(record)))
        add_observer(record);
}

static bool matches_layout(void) {
    struct pytorch_record_space space;
    pytorch.construct(&space, SCOPE_USER);
    const struct record_observers *observers = observers_of(&space);
    uint32_t count = observers->count;
    bool matches =
        has_room(observers) && &observers->thread == &PYTORCH_FIELD(uint64_t, &space, thread);
    if (matches) {
        add_observer(&space);
        matches = observers->count == count + 1 && observers->first == observers->pairs &&
                  observers->pairs[0].end == ours.end && observers->scope == SCOPE_USER;
    }
    pytorch.destroy(&space);
    return matches;
}

static void *find_reference(const char *name, void *target, void *is_found) {
    (void)target;
    *(bool *)is_found |= name && strcmp(name, CONSTRUCTOR) == 0;
    return NULL;
}

/* Some linkers' options bind a library's calls of its own functions for good. */
static bool calls_itself_by_name(const struct loaded_object *object) {
    bool is_found = false;
    redirect_references(&(struct redirect){.object = object}, 0, UINTPTR_MAX, find_reference,
                        &is_found);
    return is_found;
}

static void *choose_ours(const char *name, void *target, void *unused) {
    (void)name, (void)target, (void)unused;
    return (void *)construct_observed;
}

/* Returns whether it failed. */
static bool change_references(const struct loaded_object *object, void *unused) {
    (void)unused;
    struct redirect redirect = {.object = object};
    redirect_references(&redirect, (uintptr_t)pytorch.construct, (uintptr_t)pytorch.construct + 1,
                        choose_ours, NULL);
    return !redirect_finish(&redirect);
}

static bool take_over(const struct loaded_object *object, void *unused) {
    (void)unused;
    Elf64_Sym *symbol = loaded_object_find_function(object, CONSTRUCTOR);
    if (!symbol)
        return false;
    construct_with =
        loaded_object_function_address(object, "_ZN2at14RecordFunctionC1EONS_13StepCallbacksE");
    is_enabled_here = loaded_object_function_address(object, "_ZN2at23isRecordFunctionEnabledEv");
    if (!construct_with || !is_enabled_here || !calls_itself_by_name(object) || !matches_layout())
        return true;
    struct redirect redirect = {.object = object};
    redirect_definition(&redirect, symbol, (void *)construct_observed);
    is_observing = redirect_finish(&redirect) && !loaded_objects_visit(change_references, NULL);
    return true;
}

static void take_over_in_pytorch(void *unused) {
    loaded_objects_visit(take_over, unused);
}

bool user_records_observe(struct pytorch_observer observer) {
    ours = (struct observer_pair){observer.start, observer.end};
    loaded_objects_freeze(take_over_in_pytorch, NULL);
    return is_observing;
}
