#include "preload/origin/backward.h"

#include "preload/base/hot.h"
#include "support/macros.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEVICES = 64,
    MAX_CALLERS = 256, /* Of the threads alive at one time that launch kernels. */
    READ_TRIES = 4,
    /* A caller is heard from once a pass. This often within 8 looks, a thread runs beside it. */
    BYSTANDER_LOOKS = 4,
    DOUBTED_CHOICES = 16, /* After a thread has made a few launches while the caller waited. */
};

struct known_caller {
    uint32_t calls, launches; /* At the last look. */
    uint32_t new_launches;    /* Since a caller was last chosen. */
    uint8_t active_looks;     /* A bit for each of the last looks: it had made a call since. */
    uint8_t doubted_choices;
};

struct backward_thread {
    int device;
    const struct backward_caller *caller; /* Or NULL. */
    uint32_t forward_launches;            /* What the caller had launched when it was chosen. */
    bool is_proven;                       /* It came back after a pass, and was chosen again. */
    struct known_caller known[MAX_CALLERS + 1]; /* By their index. */
    struct path_copy path;
};

static HOT_DATA struct backward_caller *_Atomic first_caller;
static _Atomic uint32_t caller_count;
static atomic_bool has_thread[MAX_DEVICES];

void backward_list_caller(struct backward_caller *caller) {
    caller->index = ++caller_count;
    if (caller->index > MAX_CALLERS)
        return;
    caller->next = first_caller;
    while (!atomic_compare_exchange_weak(&first_caller, &caller->next, caller))
        ;
}

void backward_note_end(struct backward_caller *caller) {
    caller->launching_ns = 0;
    caller->python_state = 0;
    backward_note_call(caller);
}

struct backward_thread *backward_begin(const char *thread_name) {
    static const char PREFIX[] = "pt_autograd_";
    if (strncmp(thread_name, PREFIX, strlen(PREFIX)) != 0)
        return NULL;
    const char *number = thread_name + strlen(PREFIX);
    char *end = NULL;
    unsigned long device = strtoul(number, &end, 10);
    if (end == number || *end || device >= MAX_DEVICES ||
        atomic_exchange(&has_thread[device], true))
        return NULL;
    struct backward_thread *thread = calloc(1, sizeof *thread);
    if (thread)
        thread->device = (int)device;
    else
        has_thread[device] = false;
    return thread;
}

void backward_end(struct backward_thread *thread) {
    if (thread)
        has_thread[thread->device] = false;
    free(thread);
}

static bool is_bystander(const struct known_caller *known) {
    return __builtin_popcount(known->active_looks) >= BYSTANDER_LOOKS;
}

/* Returns whether the caller must be chosen again: there is none, or it has stopped waiting, or it
 * may only be asleep while another thread runs longer forward passes than its own. */
static bool look(struct backward_thread *thread) {
    const struct backward_caller *caller = thread->caller;
    bool is_waiting = caller && caller->calls == thread->known[caller->index].calls;
    bool is_stale = !is_waiting;
    for (const struct backward_caller *other = first_caller; other; other = other->next) {
        struct known_caller *known = &thread->known[other->index];
        uint32_t calls = other->calls, launches = other->launches;
        bool is_active = calls != known->calls;
        known->active_looks = (uint8_t)(known->active_looks << 1 | is_active);
        uint32_t added = launches - known->launches;
        if (is_waiting && other != caller && added && added < thread->forward_launches)
            known->doubted_choices = DOUBTED_CHOICES;
        known->new_launches += added;
        known->calls = calls;
        known->launches = launches;
        is_stale |= is_active && other == caller;
        is_stale |= !thread->is_proven && !is_bystander(known) &&
                    known->new_launches > thread->forward_launches;
    }
    return is_stale;
}

static __attribute__((noinline)) void choose(struct backward_thread *thread) {
    const struct backward_caller *best = NULL;
    int64_t best_ns = 0;
    bool best_is_doubted = true;
    for (const struct backward_caller *other = first_caller; other; other = other->next) {
        struct known_caller *known = &thread->known[other->index];
        int64_t launching_ns = known->new_launches ? other->launching_ns : 0;
        bool is_doubted = is_bystander(known) || known->doubted_choices;
        bool is_better = is_doubted == best_is_doubted ? launching_ns > best_ns : best_is_doubted;
        if (launching_ns && is_better) {
            best = other;
            best_ns = launching_ns;
            best_is_doubted = is_doubted;
            thread->forward_launches = known->new_launches;
        }
        known->new_launches = 0;
        known->doubted_choices -= known->doubted_choices > 0;
    }
    /* A second `backward()` needs no forward pass, so otherwise a live caller stays. */
    if (best || (thread->caller && !thread->caller->launching_ns)) {
        thread->is_proven = best == thread->caller && !best_is_doubted;
        thread->caller = best;
    }
}

HOT_CODE bool backward_refresh(struct backward_thread *thread) {
    const struct backward_caller *before = thread->caller;
    if (look(thread))
        choose(thread);
    const struct backward_caller *caller = thread->caller;
    if (caller == before && (!caller || shown_path_is_current(&caller->path, &thread->path)))
        return false;
    thread->path.count = 0;
    for (int tries = 0; caller && tries < READ_TRIES; tries++)
        if (shown_path_read(&caller->path, &thread->path))
            break;
    return true;
}

const struct backward_caller *backward_current_caller(const struct backward_thread *thread) {
    return thread->caller;
}

const struct path_copy *backward_caller_path(const struct backward_thread *thread) {
    return &thread->path;
}
