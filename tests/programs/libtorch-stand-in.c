/* Keeps observers as PyTorch does: in a list under a lock, which each thread copies when it has
 * changed, and which is freed by an exit handler that its first use adds. STAND_IN_MINOR
 * chooses the release. */
#include "tests/programs/program.h"
#include "tests/programs/torch_stand_in.h"

#include <stdatomic.h>

#define FUNCTION(type, name, parameters, symbol)                                                   \
    __attribute__((visibility("default"))) type name parameters __asm__(symbol);                   \
    type name parameters

enum entry_state { ABSENT, DISABLED, ENABLED };

struct observers {
    uint64_t version;
    struct callback callbacks[MAX_CALLBACKS];
    enum entry_state states[MAX_CALLBACKS];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct observers all; /* Under the mutex, like the next three. */
static bool is_used, is_freed;
static uint64_t added;
static _Atomic uint64_t version = 1, last_thread;
static _Thread_local struct observers own;
static _Thread_local uint64_t own_thread, own_locks;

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
        if (all.states[i] != ABSENT)
            abort();
}

static void set_state(uint64_t handle, enum entry_state state) {
    lock();
    if (all.states[handle - 1] == ABSENT)
        fputs("Requested callback is not found\n", stderr);
    else
        all.states[handle - 1] = state;
    version++;
    pthread_mutex_unlock(&mutex);
}

FUNCTION(uint64_t, add, (struct callback callback),
         "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") {
    lock();
    all.callbacks[added] = callback;
    all.states[added] = ENABLED;
    uint64_t handle = ++added;
    version++;
    pthread_mutex_unlock(&mutex);
    return handle;
}

FUNCTION(void, enable, (uint64_t handle), "_ZN2at16reenableCallbackEm") {
    set_state(handle, ENABLED);
}

FUNCTION(void, disable, (uint64_t handle), "_ZN2at15disableCallbackEm") {
    set_state(handle, DISABLED);
}

FUNCTION(void, take_out, (uint64_t handle), "_ZN2at14removeCallbackEm") {
    set_state(handle, ABSENT);
}

FUNCTION(bool, has_any, (void), "_ZN2at18hasGlobalCallbacksEv") {
    bool has_any = false;
    lock();
    for (int i = 0; i < MAX_CALLBACKS; i++)
        has_any |= all.states[i] == ENABLED;
    pthread_mutex_unlock(&mutex);
    return has_any;
}

FUNCTION(uint64_t, thread_number, (void), "_ZN2at14RecordFunction15currentThreadIdEv") {
    return own_thread ? own_thread : (own_thread = ++last_thread);
}

FUNCTION(void, construct, (struct record * record, uint8_t scope), RECORD_CONSTRUCT) {
    if (own.version != version) {
        lock();
        own = all;
        own.version = version;
        pthread_mutex_unlock(&mutex);
    }
    *record = (struct record){.thread = thread_number(), .scope = scope, .sequence = -1};
    for (int i = 0; i < MAX_CALLBACKS; i++)
        if (own.states[i] == ENABLED && own.callbacks[i].scopes[scope])
            record->callbacks[record->count++] = own.callbacks[i];
}

FUNCTION(void, begin, (struct record * record, struct record_name name, int64_t sequence),
         RECORD_START) {
    record->name = name.text;
    record->sequence = sequence;
    for (int i = 0; i < record->count; i++)
        record->callbacks[i].start(record);
}

FUNCTION(void, destroy, (struct record * record), RECORD_DESTROY) {
    for (int i = 0; record->name && i < record->count; i++)
        record->callbacks[i].end(record, NULL);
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
    bool is_needed = false;
    for (int i = 0; i < record->count; i++)
        is_needed |= record->callbacks[i].needs_inputs;
    return is_needed;
}

/* How often the calling thread has taken the lock. */
FUNCTION(uint64_t, count_locks, (void), "stand_in_locks") {
    return own_locks;
}
