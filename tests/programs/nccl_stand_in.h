/* What libnccl-stand-in.so offers as `NCCL`, if the toolkit has NVTX's payload extension. */
#pragma once

#include "tests/programs/program.h"

struct communicator {
    uint64_t hash;
    int ranks, rank;
};

struct nccl {
    void (*set_up)(void);
    void (*create)(const char *name, struct communicator told);
    void (*destroy)(struct communicator communicator);
    void (*call)(const char *name, struct communicator on, size_t bytes, int peer, CUstream stream);
    void (*start_group)(void), (*end_group)(void);
    void (*use_other_domain)(void); /* Prints what the extension's functions return there. */
};
