/* The NVTX ranges that are open on each thread, and their rows.
 *
 * A range's path is its thread's open pushed ranges, whatever their domains, under the newest range
 * that the thread started and nobody has ended. A domain is its name, or NULL. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { RANGE_NAME_SIZE = 1024, RANGE_MOST_DEPTH = 64 };

struct thread;

struct open_range {
    const char *domain;
    char *name;
    int64_t start_ns;
    struct record *record; /* NULL if it opened while nothing was being recorded. */
    bool is_trigger;
};

struct range_stack {
    struct open_range open[RANGE_MOST_DEPTH];
    int depth, too_deep;
    char *root;                        /* The name of the started range, or NULL. */
    atomic_bool root_changed;          /* Another thread may end it. */
    uint32_t path_id, path_generation; /* The id is 0 when it must be looked up. */
};

/* As NVTX defines them. Push and pop return the depth in that domain, or -1. */
void ranges_mark(const char *domain, const char *name);
int ranges_push(const char *domain, const char *name);
int ranges_pop(const char *domain);
uint64_t ranges_start(const char *domain, const char *name);
void ranges_end(uint64_t id);

/* The id of the calling thread's path, or 0. */
uint32_t ranges_current(struct thread *thread);

/* Closes what an ending thread left pushed. */
void ranges_abandon(struct thread *thread);

/* Stores each path again when it is next seen. Returns the first id not yet used. */
uint32_t ranges_expire(void);
