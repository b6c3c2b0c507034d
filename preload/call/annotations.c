#include "preload/call/annotations.h"

#include "preload/base/clock.h"
#include "preload/base/phase.h"
#include "preload/call/gate.h"
#include "preload/origin/ranges.h"
#include "preload/queue/inbox.h"
#include "preload/queue/records.h"
#include "support/text_cut.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INNERMOST = INT_MAX }; /* As a level: inside all of the thread's pushed ranges. */

/* The record is posted unfinished, so that the writer can show a range that never closes. */
static struct record *post_record(struct program_thread *thread, enum range_kind kind, int level,
                                  const struct open_range *range) {
    if (phase_get() == PHASE_WAITING || !gate_decide().is_counted)
        return NULL;
    struct record *record = records_take(RECORD_RANGE, thread->id);
    if (!record)
        return NULL;
    record->range_kind = kind;
    record->range_id = kind == RANGE_SPAN
                           ? ranges_path_of_started(thread->ranges, range->name)
                           : ranges_path_at_level(thread->ranges, level, range->name);
    record->start_ns = range->start_ns;
    if (!record->range_id) {
        records_free(record);
        return NULL;
    }
    inbox_post(&thread->records, &record->link);
    return record;
}

static bool begin_range(struct open_range *range, struct program_thread *thread,
                        enum range_kind kind, const char *domain, const char *name) {
    char full_name[RANGE_NAME_SIZE];
    name = name ? name : "unnamed";
    if (domain)
        snprintf(full_name, sizeof full_name, "%s:%s", domain, name);
    bool is_trigger = gate_is_trigger(name) || (domain && gate_is_trigger(full_name));
    name = domain ? full_name : name;
    *range = (struct open_range){.domain = domain,
                                 .name = strndup(name, text_cut_length(name, sizeof full_name - 1)),
                                 .start_ns = clock_now_ns(),
                                 .is_trigger = is_trigger && kind != RANGE_MARK};
    if (!range->name)
        return false;
    if (range->is_trigger)
        gate_set_trigger(true);
    range->record = post_record(thread, kind, INNERMOST, range);
    return true;
}

/* A range that opened before recording began gets its row now. */
static void end_range(struct open_range *range, struct program_thread *thread, enum range_kind kind,
                      int level) {
    struct record *record = range->record ? range->record : post_record(thread, kind, level, range);
    if (record) {
        record->duration_ns = kind == RANGE_MARK ? 0 : clock_now_ns() - range->start_ns;
        records_finish(record);
    }
    if (range->is_trigger)
        gate_set_trigger(false);
    free(range->name);
}

void annotations_mark(struct program_thread *thread, const char *domain, const char *name) {
    struct open_range mark;
    if (thread && begin_range(&mark, thread, RANGE_MARK, domain, name))
        end_range(&mark, thread, RANGE_MARK, INNERMOST);
}

int annotations_push(struct program_thread *thread, const char *domain, const char *name) {
    if (!thread)
        return -1;
    int depth = ranges_depth(thread->ranges, domain);
    struct open_range range;
    bool is_open =
        ranges_can_push(thread->ranges) && begin_range(&range, thread, RANGE_NESTED, domain, name);
    ranges_push(thread->ranges, is_open ? &range : NULL);
    return depth;
}

int annotations_pop(struct program_thread *thread, const char *domain) {
    if (!thread)
        return -1;
    int depth = ranges_depth(thread->ranges, domain) - 1, level = 0;
    struct open_range range;
    if (ranges_pop(thread->ranges, domain, &range, &level))
        end_range(&range, thread, RANGE_NESTED, level);
    return depth;
}

void annotations_close_pushed(struct program_thread *thread) {
    struct open_range range;
    for (int level = 0; ranges_pop_at_thread_end(thread->ranges, &range, &level);)
        end_range(&range, thread, RANGE_NESTED, level);
}

uint64_t annotations_start(struct program_thread *thread, const char *domain, const char *name) {
    if (!thread)
        return 0;
    struct open_range range;
    uint64_t id = 0;
    bool is_open = ranges_can_start() && begin_range(&range, thread, RANGE_SPAN, domain, name);
    /* If memory has run out its end will never be known, and it must not hold the gate open. */
    if (!ranges_start(thread->ranges, is_open ? &range : NULL, &id) && is_open) {
        if (range.is_trigger)
            gate_set_trigger(false);
        free(range.name);
    }
    return id;
}

void annotations_end(struct program_thread *thread, uint64_t id) {
    struct open_range range;
    if (thread && ranges_end(id, &range))
        end_range(&range, thread, RANGE_SPAN, 0);
}
