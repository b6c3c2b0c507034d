/* What NCCL says of one of its calls, in the payload of that call's NVTX range. */
#pragma once

#include "schema/rows.h"

/* X(field) */
#define EACH_NCCL_FIELD(X)                                                                         \
    X(communicator) /* Its hash, from NCCL 2.25. It is 0 until it has been set up. */              \
    X(bytes)                                                                                       \
    X(peer)                                                                                        \
    X(ranks)                                                                                       \
    X(rank)                                                                                        \
    X(devices) /* Of ncclCommInitAll, which are its ranks. */

/* A field that the payload lacks is UNKNOWN. */
struct nccl_payload {
#define NCCL_FIELD(name) int64_t name;
    EACH_NCCL_FIELD(NCCL_FIELD)
};

#define NCCL_UNKNOWN_FIELD(name) .name = UNKNOWN,
#define NCCL_NO_PAYLOAD ((struct nccl_payload){EACH_NCCL_FIELD(NCCL_UNKNOWN_FIELD)})
