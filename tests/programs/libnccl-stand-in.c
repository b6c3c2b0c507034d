/* Annotates its calls as NCCL does, through the toolkit's own NVTX, and launches as NCCL would. A
 * count is in bytes. With OLD_NCCL set, its payloads are those of NCCL 2.24 and before. */
#include "tests/programs/nccl_stand_in.h"

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>

#include <stddef.h>

#define ENTRY(type, name, row, field)                                                              \
    { 0, NVTX_PAYLOAD_ENTRY_TYPE_##type, name, NULL, 0, offsetof(struct row, field), NULL, NULL }

struct transfer {
    uint64_t hash;
    size_t bytes;
    int peer;
};

struct old_transfer {
    size_t bytes;
    int peer;
};

struct creation {
    uint64_t hash;
    int ranks, rank;
};

struct old_creation {
    int rank, ranks;
};

static const nvtxPayloadSchemaEntry_t
    TRANSFER[] = {ENTRY(UINT64, "NCCL communicator ID", transfer, hash),
                  ENTRY(SIZE, "Message size [bytes]", transfer, bytes),
                  ENTRY(INT, "Peer rank", transfer, peer)},
    OLD_TRANSFER[] = {ENTRY(SIZE, "Bytes", old_transfer, bytes),
                      ENTRY(INT, "Peer rank", old_transfer, peer)},
    CREATION[] = {ENTRY(UINT64, "NCCL communicator ID", creation, hash),
                  ENTRY(INT, "No. of ranks", creation, ranks), ENTRY(INT, "Rank", creation, rank)},
    OLD_CREATION[] = {ENTRY(INT, "Rank", old_creation, rank),
                      ENTRY(INT, "No. of ranks", old_creation, ranks)};

enum { COLLECTIVE_SCHEMA = 1 << 24, PAIRWISE_SCHEMA, CREATION_SCHEMA };

static nvtxDomainHandle_t domain;
static CUfunction kernel;
static CUstream queued_stream;
static int group_depth, queued;
static bool is_old;

static void add_schema(uint64_t id, const nvtxPayloadSchemaEntry_t *entries, size_t count,
                       size_t size) {
    /* Entries, their number, the size and the id. The flags' names differ between toolkits. */
    nvtxPayloadSchemaAttr_t schema = {.fieldMask = 1 << 4 | 1 << 5 | 1 << 6 | 1 << 8,
                                      .entries = entries,
                                      .numEntries = count,
                                      .payloadStaticSize = size,
                                      .schemaId = id};
    nvtxPayloadSchemaRegister(domain, &schema);
}

static void set_up(void) {
    domain = nvtxDomainCreateA("NCCL");
    kernel = load_kernel("ncclDevKernel_Generic");
    is_old = getenv("OLD_NCCL");
    const nvtxPayloadSchemaEntry_t *transfer = is_old ? OLD_TRANSFER : TRANSFER;
    size_t size = is_old ? 0 : sizeof(struct transfer);
    add_schema(COLLECTIVE_SCHEMA, transfer, 2 - is_old, size);
    add_schema(PAIRWISE_SCHEMA, transfer, 3 - is_old, size);
    add_schema(CREATION_SCHEMA, is_old ? OLD_CREATION : CREATION, 3 - is_old,
               is_old ? 0 : sizeof(struct creation));
}

static void push(const char *name, const nvtxPayloadData_t *payload) {
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = sizeof event,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered = nvtxDomainRegisterStringA(domain, name)};
    if (payload) {
        event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
        event.reserved0 = 1;
        event.payload.ullValue = (uintptr_t)payload;
    }
    nvtxDomainRangePushEx(domain, &event);
}

#define PAYLOAD(schema, value) (&(nvtxPayloadData_t){schema, sizeof(value), &(value)})

static void tell(const char *name, struct communicator told, bool is_with_push) {
    struct creation new = {told.hash, told.ranks, told.rank};
    struct old_creation old = {told.rank, told.ranks};
    const nvtxPayloadData_t *payload =
        is_old ? PAYLOAD(CREATION_SCHEMA, old) : PAYLOAD(CREATION_SCHEMA, new);
    push(name, is_old || is_with_push ? payload : NULL);
    if (is_old || is_with_push)
        nvtxDomainRangePop(domain);
    else
        nvtxRangePopPayload(domain, payload, 1);
}

static void create(const char *name, struct communicator told) {
    told.hash = group_depth ? 0 : told.hash;
    tell(name, told, false);
}

static void destroy(struct communicator communicator) {
    tell("ncclCommDestroy", communicator, true);
}

static void run_queued(void) {
    if (queued && !group_depth) {
        launch(kernel, queued_stream, 0);
        queued = 0;
    }
}

static void call(const char *name, struct communicator on, size_t bytes, int peer,
                 CUstream stream) {
    struct transfer new = {on.hash, bytes, peer};
    struct old_transfer old = {bytes, peer};
    uint64_t schema = peer < 0 ? COLLECTIVE_SCHEMA : PAIRWISE_SCHEMA;
    push(name, is_old ? PAYLOAD(schema, old) : PAYLOAD(schema, new));
    queued += bytes && on.ranks > 1;
    queued_stream = stream;
    run_queued();
    nvtxDomainRangePop(domain);
}

static void start_group(void) {
    push("ncclGroupStart", NULL);
    group_depth++;
    nvtxDomainRangePop(domain);
}

static void end_group(void) {
    push("ncclGroupEnd", NULL);
    group_depth--;
    run_queued();
    nvtxDomainRangePop(domain);
}

static void use_other_domain(void) {
    nvtxDomainHandle_t own = nvtxDomainCreateA("other");
    nvtxPayloadSchemaAttr_t schema = {.fieldMask = 1 << 4 | 1 << 5 | 1 << 8,
                                      .entries = OLD_CREATION,
                                      .numEntries = 2,
                                      .schemaId = COLLECTIVE_SCHEMA};
    struct old_creation value = {0};
    printf("%llu", (unsigned long long)nvtxPayloadSchemaRegister(own, &schema));
    printf(" %d", nvtxRangePushPayload(own, PAYLOAD(COLLECTIVE_SCHEMA, value), 1));
    printf(" %d\n", nvtxRangePopPayload(own, PAYLOAD(COLLECTIVE_SCHEMA, value), 1));
}

const struct nccl NCCL = {set_up, create, destroy, call, start_group, end_group, use_other_domain};
#endif
