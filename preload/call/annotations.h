/* Records NVTX marks and ranges, and tells the gate about the range that --range names.
 *
 * `thread` is the calling thread's state, or NULL if nothing is being recorded. A domain is a
 * handle of origin/registered_texts.h, or 0. The results are those that NVTX defines: push and pop
 * return the depth in the domain, or -1, and start returns an id. */
#pragma once

#include "preload/call/program_thread.h"
#include "preload/origin/open_range.h"

void annotations_mark(struct program_thread *thread, uint64_t domain, const char *name);
int annotations_push(struct program_thread *thread, uint64_t domain, const char *name);
int annotations_pop(struct program_thread *thread, uint64_t domain);
uint64_t annotations_start(struct program_thread *thread, uint64_t domain, const char *name);
void annotations_end(struct program_thread *thread, uint64_t id);

/* The rest need a thread. These push a range that an address identifies, so that it can be closed
 * out of turn, and pop it. False if the thread has none with that key. */
void annotations_push_keyed(struct program_thread *thread, uint64_t key, const char *name);
bool annotations_pop_keyed(struct program_thread *thread, uint64_t key);

/* An operator is in no path, and gets its row when it ends. The caller keeps it meanwhile. */
struct open_range annotations_begin_operator(struct program_thread *thread, const char *name);
void annotations_end_operator(struct program_thread *thread, struct open_range *range);

/* Closes the ranges that an ending thread has left pushed. */
void annotations_close_pushed(struct program_thread *thread);
