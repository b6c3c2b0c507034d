/* Keeps the NVTX ranges that are open, and gives each path of them an id in the session.
 *
 * NVTX has two kinds. Pushed ranges form a stack on their thread. A started range has an id, and
 * any thread may end it. A thread's path is the newest range that it started and nobody has ended,
 * followed by its pushed ranges, whatever their domains. A domain is its name, or NULL.
 *
 * Only its own thread may use a range stack. call/annotations.h turns ranges into rows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RANGE_NAME_SIZE = 1024 };

/* This module reads the first two fields, and only keeps the rest for whoever closes the range. */
struct open_range {
    const char *domain;
    char *name; /* Whoever closes the range frees it. */
    int64_t start_ns;
    struct record *record; /* NULL if it opened while nothing was being recorded. */
    bool is_trigger;       /* --range names it. */
};

struct range_stack;

/* NULL when memory has run out. `free` is enough for one that was never used. */
struct range_stack *ranges_create_stack(void);

/* How many ranges of the domain are pushed. */
int ranges_depth(const struct range_stack *stack, const char *domain);

/* Whether a push would be kept. Past a depth of 64, pushes are only counted. */
bool ranges_can_push(const struct range_stack *stack);

/* With NULL, only counts a push, so that its pop does not close another range. */
void ranges_push(struct range_stack *stack, const struct open_range *range);

/* Removes the domain's innermost range into `range`, and gives its place in the stack as `level`.
 * False if there is none, or if its push was only counted. */
bool ranges_pop(struct range_stack *stack, const char *domain, struct open_range *range,
                int *level);

/* The same in any domain, for a thread that is ending. Call it until it returns false, which leaves
 * the stack ready for another thread. */
bool ranges_pop_at_thread_end(struct range_stack *stack, struct open_range *range, int *level);

/* Whether there is room for another started range. */
bool ranges_can_start(void);

/* Gives a new id in any case. False if `range` is NULL or could not be kept. */
bool ranges_start(struct range_stack *stack, const struct open_range *range, uint64_t *id);

/* Removes a started range into `range`. False if no kept one has that id. Any thread. */
bool ranges_end(uint64_t id, struct open_range *range);

/* Each of these gives the id of a path, or 0 if it is empty or could not be stored. */
uint32_t ranges_current_path(struct range_stack *stack);
uint32_t ranges_path_of_started(struct range_stack *stack, const char *name);

/* The path of a range called `name` inside the first `level` pushed ranges, or all if fewer. */
uint32_t ranges_path_at_level(struct range_stack *stack, int level, const char *name);

/* Makes every thread store its paths again, under new ids. Returns the first of those ids. Any
 * thread. */
uint32_t ranges_expire_paths(void);
