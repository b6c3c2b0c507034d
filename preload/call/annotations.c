#include "preload/call/annotations.h"

#include "preload/base/clock.h"
#include "preload/base/phase.h"
#include "preload/call/gate.h"
#include "preload/call/pytorch/emitted.h"
#include "preload/call/pytorch/observer.h"
#include "preload/origin/range_notes.h"
#include "preload/origin/ranges.h"
#include "preload/origin/registered_texts.h"
#include "preload/origin/started_ranges.h"
#include "preload/queue/inbox.h"
#include "preload/queue/records.h"
#include "preload/queue/stalls.h"
#include "support/pytorch/emit_nvtx.h"
#include "support/text_cut.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INNERMOST = INT_MAX }; /* As a level: inside all of the thread's pushed ranges. */

/* The record is posted unfinished, so that the writer can show a range that never closes. */
static struct record *post_record(struct program_thread *thread, enum range_kind kind, int level,
                                  const struct open_range *range) {
    struct record *record = records_take(RECORD_RANGE, range->thread_id);
    if (!record)
        return NULL;
    record->range_kind = kind;
    record->range_id = kind == RANGE_SPAN || kind == RANGE_OPERATOR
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

static bool is_recording(void) {
    return phase_get() != PHASE_WAITING && gate_decide().is_counted;
}

static const char *without_numbers(const char *name, char buffer[RANGE_TEXT_SIZE]) {
    size_t length = emit_nvtx_fields(name) - name;
    if (!name[length] || length >= RANGE_TEXT_SIZE)
        return name;
    *(char *)mempcpy(buffer, name, length) = '\0';
    return buffer;
}

/* It has no name if memory has run out. */
static struct open_range begin_range(struct program_thread *thread, enum range_kind kind,
                                     uint64_t domain, const char *name) {
    char full_name[RANGE_TEXT_SIZE], domain_name[RANGE_TEXT_SIZE], plain_name[RANGE_TEXT_SIZE];
    name = name ? name : "unnamed";
    if (kind == RANGE_NESTED)
        name = without_numbers(name, plain_name);
    if (domain && snprintf(full_name, sizeof full_name, "%s:%s",
                           registered_texts_use(domain, domain_name), name) < 0)
        *full_name = '\0';
    bool is_trigger = gate_is_trigger(name) || (domain && gate_is_trigger(full_name));
    name = domain ? full_name : name;
    size_t length = text_cut_length(name, RANGE_NAME_SIZE - 1);
    if (name[length])
        range_notes_count(RANGE_NOTE_CUT_NAME);
    struct open_range range = {.domain = domain,
                               .name = strndup(name, length),
                               .start_ns = clock_now_ns(),
                               .thread_id = thread->id,
                               .is_trigger = is_trigger && kind != RANGE_MARK};
    if (range.is_trigger)
        gate_set_trigger(true);
    return range;
}

/* A range that has no record yet gets its row now. */
static void end_range(struct open_range *range, struct program_thread *thread, enum range_kind kind,
                      int level) {
    struct record *record = range->record;
    if (!record && range->name && is_recording() &&
        !(record = post_record(thread, kind, level, range)))
        range_notes_count(RANGE_NOTE_NO_ROW);
    if (record) {
        record->duration_ns = kind == RANGE_MARK ? 0 : clock_now_ns() - range->start_ns;
        records_finish(record);
    }
    if (range->is_trigger)
        gate_set_trigger(false);
    free(range->name);
}

/* A trigger whose end will never be known must not hold the gate open. */
static void release_triggers(int count) {
    while (count--)
        gate_set_trigger(false);
}

/* Opening a range finds its path, which now and then takes long. */
static void finish_opening(struct program_thread *thread, const struct open_range *range) {
    ranges_show(thread->ranges);
    if (range->is_trigger)
        observer_follow_gate(gate_decide().has_row);
    int64_t taken_ns = range->record ? clock_now_ns() - range->start_ns : 0;
    if (stalls_excess_ns(taken_ns) && gate_decide().has_row)
        stalls_post(&thread->records, thread->id, range->start_ns, taken_ns);
}

void annotations_mark(struct program_thread *thread, uint64_t domain, const char *name) {
    if (!thread)
        return;
    struct open_range mark = begin_range(thread, RANGE_MARK, domain, name);
    end_range(&mark, thread, RANGE_MARK, INNERMOST);
}

static void push_range(struct program_thread *thread, struct open_range range) {
    if (ranges_is_deep(thread->ranges))
        range_notes_count(RANGE_NOTE_DEEP);
    else if (range.name && is_recording())
        range.record = post_record(thread, RANGE_NESTED, INNERMOST, &range);
    release_triggers(ranges_push(thread->ranges, &range));
    finish_opening(thread, &range);
}

static int depth_in(const struct program_thread *thread, uint64_t domain) {
    int64_t depth = ranges_depth(thread->ranges, domain);
    return (int)MIN(depth + (domain ? 0 : emitted_depth(thread)), INT_MAX);
}

int annotations_push(struct program_thread *thread, uint64_t domain, const char *name) {
    if (!thread)
        return -1;
    int depth = depth_in(thread, domain);
    if (domain || !emitted_push(thread, name))
        push_range(thread, begin_range(thread, RANGE_NESTED, domain, name));
    return depth;
}

int annotations_pop(struct program_thread *thread, uint64_t domain) {
    if (!thread)
        return -1;
    int depth = depth_in(thread, domain) - 1;
    if (domain || !emitted_pop(thread))
        annotations_pop_keyed(thread, domain);
    return depth;
}

/* The key serves as a domain of its own, which is in no name. */
void annotations_push_keyed(struct program_thread *thread, uint64_t key, const char *name) {
    struct open_range range = begin_range(thread, RANGE_NESTED, 0, name);
    range.domain = key;
    push_range(thread, range);
}

bool annotations_pop_keyed(struct program_thread *thread, uint64_t key) {
    int level = 0;
    struct open_range range;
    bool was_open = ranges_pop(thread->ranges, key, &range, &level);
    if (was_open)
        end_range(&range, thread, RANGE_NESTED, level);
    ranges_show(thread->ranges);
    return was_open;
}

struct open_range annotations_begin_operator(struct program_thread *thread, const char *name) {
    return begin_range(thread, RANGE_OPERATOR, 0, name);
}

void annotations_end_operator(struct program_thread *thread, struct open_range *range) {
    end_range(range, thread, RANGE_OPERATOR, 0);
}

void annotations_close_pushed(struct program_thread *thread) {
    struct open_range range;
    for (int level = 0; ranges_pop_at_thread_end(thread->ranges, &range, &level);)
        end_range(&range, thread, RANGE_NESTED, level);
}

uint64_t annotations_start(struct program_thread *thread, uint64_t domain, const char *name) {
    if (!thread)
        return 0;
    struct open_range range = begin_range(thread, RANGE_SPAN, domain, name);
    bool is_one_of_many = started_ranges_are_many();
    if (is_one_of_many)
        range_notes_count(RANGE_NOTE_MANY_STARTED);
    else if (range.name && is_recording())
        range.record = post_record(thread, RANGE_SPAN, 0, &range);
    uint64_t id = 0;
    release_triggers(
        started_ranges_add(ranges_starter(thread->ranges), &range, is_one_of_many, &id));
    finish_opening(thread, &range);
    return id;
}

void annotations_end(struct program_thread *thread, uint64_t id) {
    struct open_range range;
    if (!thread || !started_ranges_end(id, &range))
        return;
    end_range(&range, thread, RANGE_SPAN, 0);
    ranges_show(thread->ranges);
}
