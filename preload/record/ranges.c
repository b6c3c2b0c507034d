#include "preload/record/ranges.h"

#include "preload/record/clock.h"
#include "preload/record/control.h"
#include "preload/record/messages.h"
#include "preload/record/recorder.h"
#include "preload/record/threads.h"
#include "support/hash.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CACHED = 1 << 12, MOST_STARTED = 1 << 12 };

struct started {
    struct open_range range;
    struct thread *thread;
    int32_t thread_id;
};

struct path {
    uint32_t id;
    size_t name_offset;
    char text[];
};

static struct map started; /* id -> struct started, oldest first */
static uint64_t last_started_id;
static _Atomic uint32_t generation, last_path_id;

static void store(const void *body, struct session *session) {
    const struct path *path = body;
    session_insert(session, "range_paths",
                   VALUES(value_id(path->id), value_text(path->text + path->name_offset),
                          value_text(path->text)));
}

static uint32_t identify(struct thread *thread, const char *const *names, int count) {
    uint64_t hash = 0;
    size_t size = 0;
    for (int i = 0; i < count; i++) {
        size_t length = strlen(names[i]);
        hash = hash_bytes(hash + 1, names[i], length);
        size += length + 1;
    }
    uint32_t *id = count ? map_put(cache_fresh(&thread->paths, generation, MOST_CACHED), &hash,
                                   sizeof hash, sizeof *id, NULL)
                         : NULL;
    struct path *path = id && !*id ? messages_new(store, sizeof *path + size) : NULL;
    if (path) {
        *id = path->id = ++last_path_id;
        char *end = path->text;
        for (int i = 0; i < count; i++) {
            end = i ? stpcpy(end, "/") : end;
            path->name_offset = end - path->text;
            end = stpcpy(end, names[i]);
        }
        messages_post(path);
    }
    return id ? *id : 0;
}

static void find_root(struct thread *thread) {
    struct range_stack *stack = &thread->ranges;
    if (!stack->root_changed)
        return;
    const char *newest = NULL;
    recorder_lock();
    stack->root_changed = false;
    MAP_EACH (struct started, range, &started)
        if (range->thread == thread && range->thread_id == thread->id)
            newest = range->range.name;
    free(stack->root);
    stack->root = newest ? strdup(newest) : NULL;
    recorder_unlock();
    stack->path_id = 0;
}

/* The path of `name`, or of no further range, inside the thread's first `depth` pushed ranges. */
static uint32_t path_within(struct thread *thread, int depth, const char *name) {
    const char *names[RANGE_MOST_DEPTH + 2];
    int count = 0;
    find_root(thread);
    if (thread->ranges.root)
        names[count++] = thread->ranges.root;
    for (int i = 0; i < depth; i++)
        names[count++] = thread->ranges.open[i].name;
    if (name)
        names[count++] = name;
    return identify(thread, names, count);
}

uint32_t ranges_current(struct thread *thread) {
    struct range_stack *stack = &thread->ranges;
    uint32_t now = generation;
    if (stack->root_changed || stack->path_generation != now ||
        (!stack->path_id && (stack->depth || stack->root))) {
        stack->path_id = path_within(thread, stack->depth, NULL);
        stack->path_generation = now;
    }
    return stack->path_id;
}

/* An unfinished record, already posted, so that the writer can show a range that never closes. */
static struct record *post(struct thread *thread, enum range_kind kind, int depth,
                           const struct open_range *range) {
    if (recorder_phase == PHASE_WAITING || !control_judge().counted)
        return NULL;
    struct record *record = records_take(RECORD_RANGE, thread);
    if (!record)
        return NULL;
    record->range_kind = kind;
    record->range_id = kind == RANGE_SPAN ? identify(thread, (const char *[]){range->name}, 1)
                                          : path_within(thread, depth, range->name);
    record->call_ns = range->start_ns;
    if (!record->range_id) {
        records_free(record);
        return NULL;
    }
    records_post(thread, record, INBOX_WRITER);
    return record;
}

static bool begin_range(struct open_range *range, struct thread *thread, enum range_kind kind,
                        const char *domain, const char *name) {
    char text[RANGE_NAME_SIZE];
    name = name ? name : "unnamed";
    if (domain)
        snprintf(text, sizeof text, "%s:%s", domain, name);
    bool is_trigger = control_is_trigger(name) || (domain && control_is_trigger(text));
    *range = (struct open_range){domain, strndup(domain ? text : name, sizeof text - 1),
                                 clock_now_ns(), NULL, is_trigger && kind != RANGE_MARK};
    if (!range->name)
        return false;
    if (range->is_trigger)
        control_set_trigger(true);
    range->record = post(thread, kind, thread->ranges.depth, range);
    return true;
}

static void end_range(struct open_range *range, struct thread *thread, enum range_kind kind,
                      int depth) {
    struct record *record = range->record ? range->record : post(thread, kind, depth, range);
    if (record) {
        record->duration_ns = kind == RANGE_MARK ? 0 : clock_now_ns() - range->start_ns;
        records_finish(record);
    }
    if (range->is_trigger)
        control_set_trigger(false);
    free(range->name);
}

static struct thread *recording_thread(void) {
    recorder_settings();
    return recorder_is_disabled() ? NULL : threads_current();
}

void ranges_mark(const char *domain, const char *name) {
    struct thread *thread = recording_thread();
    struct open_range mark;
    if (thread && begin_range(&mark, thread, RANGE_MARK, domain, name))
        end_range(&mark, thread, RANGE_MARK, thread->ranges.depth);
}

static int depth_in_domain(const struct range_stack *stack, const char *domain) {
    int depth = stack->too_deep;
    for (int i = 0; i < stack->depth; i++)
        depth += stack->open[i].domain == domain;
    return depth;
}

int ranges_push(const char *domain, const char *name) {
    struct thread *thread = recording_thread();
    if (!thread)
        return -1;
    struct range_stack *stack = &thread->ranges;
    int depth = depth_in_domain(stack, domain);
    if (stack->too_deep || stack->depth == RANGE_MOST_DEPTH ||
        !begin_range(&stack->open[stack->depth], thread, RANGE_NESTED, domain, name))
        stack->too_deep++;
    else
        stack->depth++;
    stack->path_id = 0;
    return depth;
}

static void remove_pushed(struct thread *thread, int index) {
    struct range_stack *stack = &thread->ranges;
    end_range(&stack->open[index], thread, RANGE_NESTED, index);
    memmove(&stack->open[index], &stack->open[index + 1],
            (--stack->depth - index) * sizeof *stack->open);
    stack->path_id = 0;
}

int ranges_pop(const char *domain) {
    struct thread *thread = recording_thread();
    if (!thread)
        return -1;
    struct range_stack *stack = &thread->ranges;
    int depth = depth_in_domain(stack, domain) - 1, index = stack->depth - 1;
    while (index >= 0 && stack->open[index].domain != domain)
        index--;
    if (stack->too_deep)
        stack->too_deep--;
    else if (index >= 0)
        remove_pushed(thread, index);
    return depth;
}

void ranges_abandon(struct thread *thread) {
    while (thread->ranges.depth)
        remove_pushed(thread, thread->ranges.depth - 1);
    thread->ranges.too_deep = 0;
    thread->ranges.root_changed = thread->ranges.root_changed || thread->ranges.root;
}

uint64_t ranges_start(const char *domain, const char *name) {
    struct thread *thread = recording_thread();
    if (!thread)
        return 0;
    recorder_lock();
    uint64_t id = ++last_started_id;
    struct started *range = map_count(&started) < MOST_STARTED
                                ? map_put(&started, &id, sizeof id, sizeof *range, NULL)
                                : NULL;
    if (range && begin_range(&range->range, thread, RANGE_SPAN, domain, name)) {
        range->thread = thread;
        range->thread_id = thread->id;
        thread->ranges.root_changed = true;
    } else if (range) {
        map_remove(&started, range);
    }
    recorder_unlock();
    return id;
}

void ranges_end(uint64_t id) {
    struct thread *thread = recording_thread();
    if (!thread)
        return;
    recorder_lock();
    struct started *range = map_get(&started, &id, sizeof id);
    if (range) {
        range->thread->ranges.root_changed = true;
        end_range(&range->range, thread, RANGE_SPAN, 0);
        map_remove(&started, range);
    }
    recorder_unlock();
}

uint32_t ranges_expire(void) {
    generation++;
    return last_path_id + 1;
}
