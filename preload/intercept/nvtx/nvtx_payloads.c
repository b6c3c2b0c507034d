#include "preload/intercept/nvtx/nvtx_payloads.h"

#include "preload/base/lock.h"
#include "preload/base/phase.h"
#include "support/macros.h"
#include "support/map.h"

#include <errno.h>
#include <string.h>

/* These mirror nvToolsExtPayload.h, which not every supported toolkit has, as far as it is read. */
struct nvtx_module {
    uint16_t nvtx_version, size, id, compatibility;
    size_t segment_count;
    const struct nvtx_segment {
        size_t id, slot_count;
        intptr_t *slots;
    } * segments;
};

struct nvtx_schema {
    uint64_t field_mask;
    const char *name;
    uint64_t type, flags;
    const struct nvtx_schema_entry {
        uint64_t flags, type;
        const char *name, *description;
        uint64_t detail, offset;
        const void *semantics, *reserved;
    } * entries;
    size_t entry_count, static_size, alignment;
    uint64_t id;
};

struct nvtx_payload {
    uint64_t schema_id;
    size_t size;
    const char *bytes;
};

enum { PAYLOAD_MODULE = 2, REGISTER_SLOT = 0, POP_SLOT = 4 };
enum { HAS_ENTRIES = 1 << 4, HAS_ENTRY_COUNT = 1 << 5, HAS_SIZE = 1 << 6, HAS_ID = 1 << 8 };
enum { TYPE_INT = 5, TYPE_INT32 = 15, TYPE_INT64 = 17, TYPE_UINT64 = 18, TYPE_SIZE = 22 };
#define EXTENDED_PAYLOAD ((int32_t)0xDFBD0009)

enum { MAX_SCHEMAS = 256, FIELD_COUNT = sizeof(struct nccl_payload) / sizeof(int64_t) };

#define FIELD(name) (offsetof(struct nccl_payload, name) / sizeof(int64_t))

static const struct {
    const char *name;
    size_t field;
} NAMES[] = {
    {"NCCL communicator ID", FIELD(communicator)},
    {"Message size [bytes]", FIELD(bytes)},
    {"Bytes", FIELD(bytes)},
    {"Peer rank", FIELD(peer)},
    {"No. of ranks", FIELD(ranks)},
    {"Rank", FIELD(rank)},
    {"No. of devices", FIELD(devices)},
};

/* Two releases in one process use the same ids for different layouts. The older gives no size. */
struct schema_key {
    uint64_t id, size;
};

struct known_schema {
    struct {
        uint32_t offset, size; /* The size is 0 if it has no such field. */
    } fields[FIELD_COUNT];
};

static struct map schemas; /* struct schema_key -> struct known_schema; under the lock */
static _Atomic uintptr_t nccl_domain;

void nvtx_payloads_note_domain(uintptr_t domain, const char *name) {
    if (name && strcmp(name, "NCCL") == 0)
        nccl_domain = domain;
}

bool nvtx_payloads_is_nccl(uintptr_t domain) {
    return domain && domain == nccl_domain && !phase_is_disabled();
}

static uint32_t size_of_type(uint64_t type) {
    return type == TYPE_INT || type == TYPE_INT32                           ? sizeof(int32_t)
           : type == TYPE_INT64 || type == TYPE_UINT64 || type == TYPE_SIZE ? sizeof(int64_t)
                                                                            : 0;
}

/* Past the first entry, an offset of 0 is one that the tool is to work out. NCCL has none. */
static struct known_schema find_fields(const struct nvtx_schema *schema) {
    struct known_schema known = {0};
    for (size_t i = 0; i < schema->entry_count; i++) {
        const struct nvtx_schema_entry *entry = &schema->entries[i];
        if (!entry->name || entry->flags || (i && !entry->offset) || entry->offset > UINT16_MAX)
            continue;
        for (size_t j = 0; j < COUNT_OF(NAMES); j++)
            if (strcmp(NAMES[j].name, entry->name) == 0) {
                known.fields[NAMES[j].field].offset = (uint32_t)entry->offset;
                known.fields[NAMES[j].field].size = size_of_type(entry->type);
            }
    }
    return known;
}

static uint64_t register_schema(uintptr_t domain, const struct nvtx_schema *schema,
                                uint64_t no_answer) {
    const uint64_t needed = HAS_ENTRIES | HAS_ENTRY_COUNT | HAS_ID;
    if (!nvtx_payloads_is_nccl(domain) || !schema || (schema->field_mask & needed) != needed ||
        !schema->entries)
        return no_answer;
    int errno_before = errno;
    struct schema_key key = {schema->id, schema->field_mask & HAS_SIZE ? schema->static_size : 0};
    struct known_schema fields = find_fields(schema);
    lock_acquire();
    struct known_schema *known = map_count(&schemas) < MAX_SCHEMAS
                                     ? map_put(&schemas, &key, sizeof key, sizeof *known, NULL)
                                     : NULL;
    if (known)
        *known = fields;
    lock_release();
    errno = errno_before;
    return schema->id;
}

static struct nccl_payload decode(const struct nvtx_payload *payload, size_t count) {
    union {
        struct nccl_payload named;
        int64_t fields[FIELD_COUNT];
    } out = {NCCL_NO_PAYLOAD};
    if (!count || !payload || !payload->bytes)
        return out.named;
    struct schema_key key = {payload->schema_id, payload->size}, unsized = {payload->schema_id, 0};
    lock_acquire();
    const struct known_schema *found = map_get(&schemas, &key, sizeof key);
    found = found ? found : map_get(&schemas, &unsized, sizeof unsized);
    struct known_schema schema = found ? *found : (struct known_schema){0};
    lock_release();
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        size_t offset = schema.fields[i].offset, size = schema.fields[i].size;
        int32_t narrow = 0;
        if (!size || offset + size > payload->size)
            continue;
        memcpy(size == sizeof narrow ? (void *)&narrow : &out.fields[i], payload->bytes + offset,
               size);
        if (size == sizeof narrow)
            out.fields[i] = narrow;
    }
    return out.named;
}

struct nccl_payload nvtx_payloads_of_event(const nvtxEventAttributes_t *attributes) {
    if (!attributes ||
        attributes->size < offsetof(nvtxEventAttributes_t, payload) + sizeof attributes->payload ||
        attributes->payloadType != EXTENDED_PAYLOAD || attributes->reserved0 < 1)
        return NCCL_NO_PAYLOAD;
    return decode((const struct nvtx_payload *)(uintptr_t)attributes->payload.ullValue, 1);
}

static int pop(uintptr_t domain, const struct nvtx_payload *payloads, size_t count, int no_answer) {
    if (!nvtx_payloads_is_nccl(domain))
        return no_answer;
    struct nccl_payload payload = decode(payloads, count);
    return nvtx_pop_nccl(domain, &payload);
}

/* The versions differ only in what these two return with no tool. */
#define DEFINE_VERSION(version, no_schema, no_range)                                               \
    static uint64_t register_##version(uintptr_t domain, const struct nvtx_schema *schema) {       \
        return register_schema(domain, schema, no_schema);                                         \
    }                                                                                              \
    static int pop_##version(uintptr_t domain, const struct nvtx_payload *payloads,                \
                             size_t count) {                                                       \
        return pop(domain, payloads, count, no_range);                                             \
    }

DEFINE_VERSION(0x103, UINT64_MAX, -1)
DEFINE_VERSION(0x104, 0, -2)

bool nvtx_payloads_attach(const struct nvtx_module *module) {
    if (!module || module->size < sizeof *module || module->id != PAYLOAD_MODULE ||
        (module->compatibility != 0x103 && module->compatibility != 0x104) ||
        module->segment_count < 1)
        return false;
    bool is_older = module->compatibility == 0x103;
    const struct nvtx_segment *segment = module->segments;
    if (segment->slot_count > REGISTER_SLOT)
        segment->slots[REGISTER_SLOT] = (intptr_t)(is_older ? register_0x103 : register_0x104);
    if (segment->slot_count > POP_SLOT)
        segment->slots[POP_SLOT] = (intptr_t)(is_older ? pop_0x103 : pop_0x104);
    return true;
}
