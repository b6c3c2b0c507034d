/* What a job's launcher tells each of its processes through the environment. */
#pragma once

#include "support/macros.h"

/* Rank and size, the innermost launcher first: torchrun is often started by the others. Then come
 * Open MPI, MPICH and Intel MPI, MVAPICH and Slurm. */
#define LAUNCHER_RANK_VARIABLES                                                                    \
    "RANK", "WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMI_RANK", "PMI_SIZE",  \
        "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "SLURM_PROCID", "SLURM_NTASKS"

/* These are the same on all ranks, and tell one job from another. */
#define LAUNCHER_JOB_VARIABLES                                                                     \
    "SLURM_JOB_ID", "SLURM_STEP_ID", "PMIX_NAMESPACE", "TORCHELASTIC_RUN_ID"

/* Each may be UNKNOWN. */
struct launcher_place {
    int64_t rank, size;
};

/* This process's place. It reads the environment, so no other thread may be changing that. */
struct launcher_place launcher_find_place(void);
