/* Keeps observers as PyTorch does: in a list under a lock, which each thread copies when it has
 * changed, and which is freed by an exit handler that its first use adds. STAND_IN_MINOR
 * chooses the release, and STAND_IN_CAPACITY how many observers a record says that it holds. */
#include "tests/programs/program.h"
#include "tests/programs/torch_stand_in.h"

#include <stdatomic.h>

#define FUNCTION(type, name, parameters, symbol)                                                   \
    __attribute__((visibility("default"))) type name parameters __asm__(symbol);                   \
    type name parameters

struct observers {
    uint64_t version;
    struct callback callbacks[MAX_CALLBACKS];
    uint64_t handles[MAX_CALLBACKS]; /* 0 where there is none. */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct observers all; /* Under the mutex, like the next three. */
static bool is_used, is_freed;
static uint64_t added;
static _Atomic uint64_t version = 1, last_thread;
static _Thread_local struct observers own;
static _Thread_local uint64_t own_thread, own_locks;
static _Thread_local bool is_disabled;

static uint64_t minor_release(void) {
    const char *text = getenv("STAND_IN_MINOR");
    return text ? (uint64_t)atoi(text) : 11;
}

static void free_list(void) {
    pthread_mutex_lock(&mutex);
    is_freed = true;
    pthread_mutex_unlock(&mutex);
}

static void lock(void) {
    pthread_mutex_lock(&mutex);
    own_locks++;
    if (!is_used)
        atexit(free_list);
    is_used = true;
    for (int i = 0; is_freed && i < MAX_CALLBACKS; i++)
        if (all.handles[i])
            abort();
}

static int find(uint64_t handle) {
    int place = MAX_CALLBACKS - 1;
    while (place >= 0 && all.handles[place] != handle)
        place--;
    return place;
}

FUNCTION(uint64_t, add, (struct callback callback),
         "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") {
    lock();
    int place = find(0);
    if (place < 0)
        abort();
    all.callbacks[place] = callback;
    uint64_t handle = all.handles[place] = ++added;
    version++;
    pthread_mutex_unlock(&mutex);
    return handle;
}

FUNCTION(void, take_out, (uint64_t handle), "_ZN2at14removeCallbackEm") {
    lock();
    int place = find(handle);
    if (place < 0)
        fputs("Requested callback is not found\n", stderr);
    else
        all.handles[place] = 0;
    version++;
    pthread_mutex_unlock(&mutex);
}

FUNCTION(bool, has_any, (void), "_ZN2at18hasGlobalCallbacksEv") {
    bool has_any = false;
    lock();
    for (int i = 0; i < MAX_CALLBACKS; i++)
        has_any |= all.handles[i] != 0;
    pthread_mutex_unlock(&mutex);
    return has_any;
}

FUNCTION(void, set_enabled, (bool on), "_ZN2at20enableRecordFunctionEb") {
    is_disabled = !on;
}

FUNCTION(bool, is_enabled, (void), "_ZN2at23isRecordFunctionEnabledEv") {
    return !is_disabled;
}

FUNCTION(uint64_t, thread_number, (void), "_ZN2at14RecordFunction15currentThreadIdEv") {
    return own_thread ? own_thread : (own_thread = ++last_thread);
}

FUNCTION(void, construct_with, (struct record * record, struct record_observers *observers),
         "_ZN2at14RecordFunctionC1EONS_13StepCallbacksE") {
    const char *capacity = getenv("STAND_IN_CAPACITY");
    *record = (struct record){.observers = *observers, .sequence = -1};
    record->observers.first = record->observers.pairs;
    record->observers.capacity = capacity ? (uint32_t)atoi(capacity) : MAX_CALLBACKS;
}

FUNCTION(void, construct, (struct record * record, uint8_t scope), RECORD_CONSTRUCT) {
    if (own.version != version) {
        lock();
        own = all;
        own.version = version;
        pthread_mutex_unlock(&mutex);
    }
    struct record_observers observers = {.thread = thread_number(), .scope = scope};
    for (int i = 0; i < MAX_CALLBACKS && !is_disabled; i++) {
        const struct callback *callback = &own.callbacks[i];
        if (!own.handles[i] || !callback->scopes[scope])
            continue;
        observers.pairs[observers.count++] = (struct observer_pair){callback->start, callback->end};
        observers.needs_inputs |= callback->needs_inputs;
    }
    construct_with(record, &observers);
}

/* As PyTorch's own code does, it calls the constructor by name. */
FUNCTION(void, make_record, (struct record * record, uint8_t scope), "stand_in_make_record") {
    construct(record, scope);
}

FUNCTION(void, begin, (struct record * record, struct record_name name, int64_t sequence),
         RECORD_START) {
    record->name = name.text;
    record->sequence = sequence;
    for (uint32_t i = 0; i < record->observers.count; i++)
        record->observers.pairs[i].start(record);
}

FUNCTION(void, destroy, (struct record * record), RECORD_DESTROY) {
    for (uint32_t i = 0; record->name && i < record->observers.count; i++)
        record->observers.pairs[i].end(record, NULL);
}

FUNCTION(void, set_async, (struct record * record), "_ZN2at14RecordFunction9_setAsyncEv") {
    record->is_async = true;
}

FUNCTION(const char *, name_of, (const struct record *record), "_ZNK2at14RecordFunction4nameEv") {
    return record->name;
}

FUNCTION(bool, is_list, (void), "_ZNK3c106IValue12isTensorListEv") {
    return false;
}

FUNCTION(uint64_t, next_node, (void), "_ZN2at15sequence_number4peekEv") {
    return 0;
}

FUNCTION(int, pass, (void), "_ZN5torch8autograd25get_current_graph_task_idEv") {
    return -1;
}

FUNCTION(uint64_t, release, (void), "aoti_torch_abi_version") {
    return UINT64_C(2) << 56 | minor_release() << 48;
}

FUNCTION(bool, packs_inputs, (const struct record *record), "stand_in_packs_inputs") {
    return record->observers.needs_inputs;
}

/* How often the calling thread has taken the lock. */
FUNCTION(uint64_t, count_locks, (void), "stand_in_locks") {
    return own_locks;
}
