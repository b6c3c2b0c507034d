#include "preload/record/allocations.h"

#include "preload/record/arguments.h"
#include "preload/record/clock.h"
#include "preload/record/contexts.h"
#include "preload/record/devices.h"
#include "preload/record/messages.h"
#include "preload/record/record.sql.h"
#include "preload/record/recorder.h"

#include <stdlib.h>

static const char *const KIND_NAMES[] = {"device",   "pitched", "managed",   "pool",
                                         "physical", "pinned",  "registered"};

struct allocation {
    int64_t id;
    enum allocation_kind kind;
    int device;
    uint64_t key; /* Its address, or its handle. */
    int64_t bytes;
    CUcontext context; /* Whose end frees it, or NULL. */
    int holds;         /* Its address; or each retain of its handle, and each mapping. */
    int handle_holds;
    uint32_t stack_id, range_id;
};

struct mapping {
    struct allocation *allocation;
    uint64_t size;
};

struct level {
    int64_t time_ns, live_bytes, peak_bytes, allocations, deallocations, pool_requests, pool_hits;
};

struct change {
    struct allocation allocation;
    struct level level;
    bool is_free;
};

static struct map by_address, by_handle; /* -> struct allocation * */
static struct map mappings;              /* address -> struct mapping */
static struct level levels[DEVICE_LIMIT + 1];
static int64_t last_id;

static void store(const void *body, struct session *session) {
    const struct change *change = body;
    const struct allocation *a = &change->allocation;
    const struct level *level = &change->level;
    struct value time = value_integer(level->time_ns);
    if (change->is_free)
        session_run(session, SQL_FREE_ALLOCATION, VALUES(time, value_id(a->id)));
    else
        session_insert(session, "allocations",
                       VALUES(value_id(a->id), value_text(KIND_NAMES[a->kind]),
                              value_integer(a->device == DEVICE_PINNED_HOST ? UNKNOWN : a->device),
                              value_integer(a->bytes), value_id(a->stack_id), value_id(a->range_id),
                              time, value_id(0)));
    session_insert(session, "memory_levels",
                   VALUES(value_integer(a->device), time, value_integer(level->live_bytes),
                          value_integer(level->peak_bytes), value_integer(level->allocations),
                          value_integer(level->deallocations), value_integer(level->pool_requests),
                          value_integer(level->pool_hits)));
}

/* The functions from here to `add` run under the lock. */
static void account(const struct allocation *allocation, bool is_free, enum pool_outcome outcome) {
    struct level *level = &levels[allocation->device + 1];
    level->time_ns = MAX(clock_now_ns(), level->time_ns + 1);
    level->live_bytes += is_free ? -allocation->bytes : allocation->bytes;
    level->peak_bytes = MAX(level->peak_bytes, level->live_bytes);
    level->allocations += !is_free;
    level->deallocations += is_free;
    level->pool_requests += outcome != POOL_UNWATCHED;
    level->pool_hits += outcome == POOL_HIT;
    messages_send(store, &(struct change){*allocation, *level, is_free}, sizeof(struct change));
}

static void let_go(struct allocation *allocation) {
    if (--allocation->holds > 0)
        return;
    account(allocation, true, POOL_UNWATCHED);
    free(allocation);
}

static struct map *index_of(const struct allocation *allocation) {
    return allocation->kind == ALLOCATION_PHYSICAL ? &by_handle : &by_address;
}

/* Whatever had this key before was freed in a way that we do not see. */
static void attach(struct allocation *allocation) {
    struct allocation **held =
        map_put(index_of(allocation), &allocation->key, sizeof allocation->key, sizeof *held, NULL);
    allocation->handle_holds++;
    if (held && *held && *held != allocation)
        let_go(*held);
    if (held)
        *held = allocation;
}

static struct allocation *detach(struct map *index, uint64_t key) {
    struct allocation **held = map_get(index, &key, sizeof key);
    struct allocation *allocation = held ? *held : NULL;
    if (allocation && --allocation->handle_holds == 0)
        map_remove(index, held);
    return allocation;
}

static void add(struct call *call, struct allocation facts, enum pool_outcome outcome) {
    struct allocation *allocation = facts.device < DEVICE_LIMIT ? malloc(sizeof *allocation) : NULL;
    if (!allocation)
        return;
    call_take_context(call);
    if (facts.kind != ALLOCATION_PHYSICAL)
        arguments_note_allocation(facts.key, facts.bytes);
    *allocation = facts;
    allocation->holds = 1;
    allocation->stack_id = call->stack_id;
    allocation->range_id = call->range_id;
    recorder_lock();
    allocation->id = ++last_id;
    account(allocation, false, outcome);
    attach(allocation);
    recorder_unlock(); // NOLINT(clang-analyzer-unix.Malloc): one with no index stays live
}

void allocations_add(struct call *call, enum allocation_kind kind, uint64_t address, size_t size) {
    int device = kind >= ALLOCATION_PINNED ? DEVICE_PINNED_HOST : contexts_current_device();
    if (address && (device >= 0 || kind >= ALLOCATION_PINNED))
        add(call,
            (struct allocation){.kind = kind,
                                .device = device,
                                .key = address,
                                .bytes = (int64_t)size,
                                .context = driver_current_context()},
            POOL_UNWATCHED);
}

void allocations_add_from_pool(struct call *call, int device, uint64_t address, size_t size,
                               enum pool_outcome outcome) {
    add(call,
        (struct allocation){
            .kind = ALLOCATION_POOL, .device = device, .key = address, .bytes = (int64_t)size},
        outcome);
}

void allocations_create(struct call *call, uint64_t handle, size_t size,
                        const CUmemLocation *location) {
    int device = location->type == CU_MEM_LOCATION_TYPE_DEVICE ? location->id : DEVICE_PINNED_HOST;
    devices_describe(device);
    add(call,
        (struct allocation){
            .kind = ALLOCATION_PHYSICAL, .device = device, .key = handle, .bytes = (int64_t)size},
        POOL_UNWATCHED);
}

void allocations_map(uint64_t handle, uint64_t address, size_t size) {
    arguments_note_allocation(address, size);
    recorder_lock();
    struct allocation **held = map_get(&by_handle, &handle, sizeof handle);
    struct mapping *mapping = map_put(&mappings, &address, sizeof address, sizeof *mapping, NULL);
    if (mapping)
        *mapping = (struct mapping){held ? *held : NULL, size};
    if (mapping && held)
        (*held)->holds++;
    recorder_unlock();
}

void allocations_retain(uint64_t handle, uint64_t address) {
    recorder_lock();
    MAP_EACH (struct mapping, mapping, &mappings) {
        if (mapping->allocation && address - *(const uint64_t *)map_key(mapping) < mapping->size) {
            mapping->allocation->key = handle;
            mapping->allocation->holds++;
            attach(mapping->allocation);
        }
    }
    recorder_unlock();
}

void allocations_unmap(uint64_t address, size_t size) {
    recorder_lock();
    struct mapping *mapping = NULL;
    for (uint64_t at = address;
         at < address + size && (mapping = map_get(&mappings, &at, sizeof at));) {
        at += mapping->size;
        if (mapping->allocation)
            let_go(mapping->allocation);
        map_remove(&mappings, mapping);
    }
    recorder_unlock();
}

static struct allocation *detach_locking(struct map *index, uint64_t key) {
    recorder_lock();
    struct allocation *allocation = detach(index, key);
    recorder_unlock();
    return allocation;
}

struct allocation *allocations_detach(uint64_t address) {
    return detach_locking(&by_address, address);
}

struct allocation *allocations_detach_handle(uint64_t handle) {
    return detach_locking(&by_handle, handle);
}

void allocations_settle(struct allocation *allocation, bool freed) {
    if (!allocation)
        return;
    recorder_lock();
    if (freed)
        let_go(allocation);
    else
        attach(allocation);
    recorder_unlock();
}

void allocations_free_context(CUcontext context) {
    recorder_lock();
    MAP_EACH (struct allocation *, held, &by_address) {
        if ((*held)->context == context) {
            let_go(*held);
            map_remove(&by_address, held);
        }
    }
    recorder_unlock();
}
