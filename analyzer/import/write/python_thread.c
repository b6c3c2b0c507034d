#include "analyzer/import/write/python_thread.h"

#include "analyzer/import/write/stack_rows.h"
#include "support/hash.h"

/* Frames that never return would nest without end. Past this depth, inner ones are ignored. */
enum { MOST_DEPTH = 512 };

/* A sample is taken in the middle of the period that it stands for. */
static const int64_t PERIOD_NS = NS_PER_MS;

static const struct open_frame *innermost(open_frames *frames, int64_t now_ns) {
    while (frames->count && frames->items[frames->count - 1].end_ns <= now_ns)
        frames->count--;
    return frames->count ? &frames->items[frames->count - 1] : NULL;
}

static void store_frames(struct conversion *conversion, int64_t id, const open_frames *frames,
                         int64_t *depth) {
    for (size_t i = frames->count; i--;)
        *depth += stack_rows_add_frame(conversion, id, *depth,
                                       staging_text(conversion->staging, frames->items[i].name_id));
}

static int64_t stack_at(struct conversion *conversion, struct python_thread *thread,
                        struct python_thread *waiting, int64_t now_ns) {
    const struct open_frame *own = innermost(&thread->functions, now_ns);
    const struct open_frame *listed = innermost(&thread->listed, now_ns);
    if (listed && !own)
        return stack_rows_listed_frames(conversion, listed->name_id);
    const struct open_frame *outer = waiting ? innermost(&waiting->functions, now_ns) : NULL;
    if (!own && !outer)
        return 0;
    uint64_t hash = own && outer ? hash_bytes(outer->hash, &own->hash, sizeof own->hash)
                                 : (own ? own : outer)->hash;
    int64_t *id = stack_rows_python_id(conversion, hash), depth = 0;
    if (!*id) {
        *id = ++conversion->last_python_stack_id;
        conversion->has_first_lines = true;
        store_frames(conversion, *id, &thread->functions, &depth);
        if (outer)
            store_frames(conversion, *id, &waiting->functions, &depth);
    }
    return *id;
}

static void store_sample(struct conversion *conversion, struct python_thread *thread) {
    struct host_sample_row row = thread->sample;
    thread->sample.stack_id = 0;
    if (!row.stack_id || row.duration_ns <= 0)
        return;
    row.start_ns -= conversion->origin_ns;
    INSERT_ROW(conversion->session, host_sample_row, &row);
}

/* The first moment at which a frame returns, or else `limit_ns`. */
static int64_t next_return(struct python_thread *thread, int64_t now_ns, int64_t limit_ns) {
    const struct open_frame *own = innermost(&thread->functions, now_ns);
    const struct open_frame *listed = innermost(&thread->listed, now_ns);
    int64_t return_ns = MIN(own ? own->end_ns : INT64_MAX, listed ? listed->end_ns : INT64_MAX);
    return MIN(return_ns, limit_ns);
}

/* Takes the samples that are due before this moment. */
static void catch_up(struct conversion *conversion, struct python_thread *thread, int64_t now_ns) {
    while (thread->is_sampled && thread->next_sample_ns + PERIOD_NS / 2 < now_ns) {
        int64_t due_ns = thread->next_sample_ns + PERIOD_NS / 2;
        int64_t periods = (next_return(thread, due_ns, now_ns) - 1 - due_ns) / PERIOD_NS + 1;
        const struct stack_parts parts = {.python_stack_id =
                                              stack_at(conversion, thread, NULL, due_ns)};
        int64_t stack_id = stack_rows_store(conversion, &parts);
        if (stack_id != thread->sample.stack_id) {
            store_sample(conversion, thread);
            thread->sample.stack_id = stack_id;
            thread->sample.start_ns = thread->next_sample_ns;
        }
        thread->next_sample_ns += periods * PERIOD_NS;
        thread->sample.duration_ns = thread->next_sample_ns - thread->sample.start_ns;
    }
}

static void end_stretch(struct conversion *conversion, struct python_thread *thread,
                        int64_t end_ns) {
    catch_up(conversion, thread, end_ns);
    if (thread->sample.stack_id)
        thread->sample.duration_ns =
            MIN(thread->sample.duration_ns, end_ns - thread->sample.start_ns);
    store_sample(conversion, thread);
}

void python_thread_sample(struct conversion *conversion, struct python_thread *thread, int64_t id) {
    thread->is_sampled = true;
    thread->calls_end_ns = thread->next_sample_ns = conversion->origin_ns;
    thread->sample = ROW(host_sample_row, .thread = id, .start_ns = conversion->origin_ns);
}

void python_thread_open(struct conversion *conversion, struct python_thread *thread,
                        const struct host_event_row *event) {
    catch_up(conversion, thread, event->start_ns);
    open_frames *frames = event->frames_id ? &thread->listed : &thread->functions;
    int64_t name_id = event->frames_id ? event->frames_id : event->name_id;
    const struct open_frame *outer = innermost(frames, event->start_ns);
    const struct open_frame frame = {conversion_end_ns(event), name_id,
                                     hash_bytes(outer ? outer->hash : 0, &name_id, sizeof name_id)};
    if (frames->count < MOST_DEPTH)
        ARRAY_PUSH(*frames, frame);
}

void python_thread_see_call(struct conversion *conversion, struct python_thread *thread,
                            const struct host_event_row *call) {
    end_stretch(conversion, thread, call->start_ns);
    thread->calls_end_ns = MAX(thread->calls_end_ns, conversion_end_ns(call));
    thread->next_sample_ns = thread->calls_end_ns;
}

bool python_thread_has_frames(struct conversion *conversion, struct python_thread *thread,
                              int64_t now_ns) {
    catch_up(conversion, thread, now_ns);
    return innermost(&thread->functions, now_ns) != NULL;
}

int64_t python_thread_stack(struct conversion *conversion, struct python_thread *thread,
                            struct python_thread *waiting, int64_t now_ns) {
    catch_up(conversion, thread, now_ns);
    if (waiting)
        catch_up(conversion, waiting, now_ns);
    return stack_at(conversion, thread, waiting, now_ns);
}

void python_thread_end(struct conversion *conversion, struct python_thread *thread) {
    end_stretch(conversion, thread, conversion->origin_ns + MAX(conversion->length_ns, 0));
    ARRAY_FREE(thread->functions);
    ARRAY_FREE(thread->listed);
}
