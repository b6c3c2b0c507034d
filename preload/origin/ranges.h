/* Keeps the NVTX ranges that are open, in bounded memory, and gives the path that they make.
 *
 * NVTX has two kinds. Pushed ranges form a stack on their thread. A started range has an id, and
 * any thread may end it. A thread's path is the newest range that it started and nobody has ended,
 * followed by its pushed ranges, whatever their domains. A domain is its handle, or 0.
 *
 * On PyTorch's backward thread, the path of the thread that it works for comes before all that.
 *
 * A program that misses pops or ends opens ranges without limit. The first few are kept for good,
 * since they frame the whole run, and so are the latest, since work is in those. The ones between
 * are forgotten, and "..." stands for them in a path.
 *
 * Only its own thread may use a range stack. call/annotations.h turns ranges into rows. */
#pragma once

#include "preload/origin/backward.h"
#include "preload/origin/open_range.h"

struct range_stack;

/* NULL when memory has run out. `free` is enough for one that was never used. */
struct range_stack *ranges_create_stack(void);

/* When a thread takes the stack over. Returns what it shows to backward threads from then on, or
 * NULL if it is one. */
struct backward_caller *ranges_begin_thread(struct range_stack *stack, const char *thread_name);

/* Shows backward threads the current path. Call it after opening or closing a range. */
void ranges_show(struct range_stack *stack);

/* Keeps a backward thread up with its caller. Asking for a path does so too. */
void ranges_follow_caller(struct range_stack *stack);

/* On a backward thread, its caller as of then. Otherwise NULL. */
const struct backward_caller *ranges_caller(const struct range_stack *stack);

/* How many ranges of the domain are pushed. */
int ranges_depth(const struct range_stack *stack, uint64_t domain);

/* Whether the next push could be forgotten later. Such a range must hold no record. */
bool ranges_is_deep(const struct range_stack *stack);

/* Takes over the range. One with no name only counts, so that its pop does not close another.
 * Returns how many triggers were forgotten to make room, whose pops will not be reported. */
int ranges_push(struct range_stack *stack, const struct open_range *range);

/* Removes the domain's innermost range into `range`, and gives its place in the stack as `level`.
 * One that was forgotten has no name. False if there is none. */
bool ranges_pop(struct range_stack *stack, uint64_t domain, struct open_range *range, int *level);

/* The same in any domain, for a thread that is ending. Call it until it returns false, which leaves
 * the stack ready for another thread. */
bool ranges_pop_at_thread_end(struct range_stack *stack, struct open_range *range, int *level);

/* For origin/started_ranges.h. */
struct range_starter *ranges_starter(struct range_stack *stack);

/* Each of these gives a handle of origin/range_paths.h, or 0 if the path is empty or lost. */
uint32_t ranges_current_path(struct range_stack *stack);
uint32_t ranges_path_of_started(struct range_stack *stack, const char *name);

/* The path of a range called `name` inside the first `level` pushed ranges, or all if fewer. */
uint32_t ranges_path_at_level(struct range_stack *stack, int level, const char *name);
