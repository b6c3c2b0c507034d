/* The sentences of the rules on idle time. */
#include "analyzer/report/wording/pytorch_advice.h"
#include "analyzer/report/wording/queries.sql.h"
#include "analyzer/report/wording/wording.h"

#include <inttypes.h>

/* Sets the query, and opens the evidence with "The GPU idles 12 ms a step " and `why`. */
static void begin(const struct wording *w, const struct idle_evidence *idle, const char *why) {
    bool is_numbered = idle->device != UNKNOWN;
    char *device = is_numbered ? memory_format("%" PRId64, idle->device) : memory_format("NULL");
    if (is_numbered && !idle->is_only_device)
        wording_evidence(w, "GPU %s", device);
    else
        wording_evidence(w, "The GPU");
    wording_evidence(w, " idles %s%s %s", words_duration((double)idle->ns / w->steps).text,
                     w->a_step, why);
    wording_query(w, SQL_EVIDENCE_IDLE, idle_cause_name(idle->cause), device);
    free(device);
}

static void add_count_and_longest(const struct wording *w, const struct idle_evidence *idle) {
    if (w->steps > 1 && idle->gaps < w->steps / 2)
        wording_evidence(w, ": one gap in %s", words_counted(w->steps / idle->gaps, "step").text);
    else
        wording_evidence(w, ": %s%s", words_counted(idle->gaps / w->steps, "gap").text, w->a_step);
    wording_evidence(w, "%s %s.", idle->gaps > 1 ? ", the longest" : ", of",
                     words_duration((double)idle->longest_ns).text);
}

static void add_largest_places(const struct wording *w, const struct idle_evidence *idle) {
    for (size_t i = 0; i < COUNT_OF(idle->largest) && idle->largest[i].place; i++) {
        const struct idle_share *share = &idle->largest[i];
        char *place = wording_place(w, share->place, share->is_operation);
        wording_evidence(w, "%s %s%s %s %s", i ? ", and" : " It is spread out:",
                         words_duration((double)share->ns / w->steps).text, i ? "" : w->a_step,
                         share->is_operation || idle->cause == IDLE_HOST_STALL ? "before" : "in",
                         place);
        free(place);
    }
    wording_evidence(w, "%s", idle->largest[0].place ? "." : "");
}

static struct words mean_gap(const struct idle_evidence *idle) {
    return words_duration((double)idle->ns / idle->gaps);
}

static void add_stall_detail(const struct wording *w, const struct stall_detail *detail) {
    if (detail->called_from)
        wording_evidence(w, " It is called from %s.", detail->called_from);
    if (detail->most_in || detail->operator_name)
        wording_evidence(w, " %s of that time is in %s.", words_share(detail->most_share).text,
                         detail->most_in ? detail->most_in : detail->operator_name);
}

static void advise(const struct wording *w, const char *of_pytorch, const char *general) {
    wording_advice(w, "%s", of_pytorch ? of_pytorch : general);
}

void wording_host_stall(const struct wording *w, const struct host_stall_evidence *e) {
    static const char *const ADVICE[] = {
        [STALL_IN_HOST_WORK] = "Move that host work (input, preprocessing, logging) to another "
                               "thread or process, or launch the next GPU work before doing it.",
        [STALL_IN_LOADER] = "Load batches ahead in other processes: give the DataLoader "
                            "num_workers above 0.",
        [STALL_FOR_WORKERS] = "The DataLoader's workers cannot keep up: raise num_workers if there "
                              "are cores to spare, or make each sample cheaper to load.",
        [STALL_IN_FRAMEWORK] =
            "The framework spends that time on the host. If it computes on CPU tensors, move them "
            "to the GPU. If it handles many small ones, use fused or foreach operations.",
        [STALL_IN_COMPILER] = "This is compiling. Warm up with every input shape before the part "
                              "that matters, or keep the compiled code between runs.",
    };
    if (e->was_missed) {
        begin(w, &e->idle, "in pauses that fell between the timed windows");
        wording_evidence(w,
                         ": the whole run launches its work that much more slowly than they do.");
        free(w->out->query);
        wording_query(w, SQL_EVIDENCE_PACE);
    } else {
        begin(w, &e->idle, "in host stalls (1 ms or more without a launch, copy or wait)");
        add_count_and_longest(w, &e->idle);
    }
    add_largest_places(w, &e->idle);
    add_stall_detail(w, &e->detail);
    if (e->detail.work == WORK_WAITING)
        wording_advice(w, "The thread waits for another thread or process. Have that work done "
                          "further ahead, or by more workers, unless it is a wait for requests.");
    else
        advise(w, pytorch_advice_on_stall(e->detail.work, *w->a_step), ADVICE[e->kind]);
}

void wording_launch_bound(const struct wording *w, const struct launch_bound_evidence *e) {
    static const char *const ADVICE[] = {
        [LAUNCHES_ARE_MANY] = "Launch less often: capture the repeated part in a CUDA graph, fuse "
                              "the short kernels, or give each launch more work.",
        [LAUNCHES_ARE_FEW] = "The host takes longer to prepare each launch than the GPU takes to "
                             "run it. Give each launch more work, or do less between them.",
        [LAUNCHES_LOAD_CODE] = "Launch calls this slow are loading or compiling code. Warm up "
                               "before the part that matters, and build for this GPU's "
                               "architecture so that no PTX is compiled at run time.",
        [LAUNCHES_INCLUDE_GRAPHS] = "Some work is in graphs already: capture the launches between "
                                    "them too, or put several rounds in one graph.",
    };
    begin(w, &e->idle, "waiting for the next launch");
    wording_evidence(w, ": %s%s, of %s on average. It runs %s%s%s, %s of them under 10 us.",
                     words_counted(e->idle.gaps / w->steps, "gap").text, w->a_step,
                     mean_gap(&e->idle).text,
                     words_counted(e->operations / w->steps, "operation").text, w->a_step,
                     w->out->location ? " from there" : "", words_share(e->short_share).text);
    add_largest_places(w, &e->idle);
    if (e->top_operator)
        wording_evidence(w, " %s of it comes before %s.",
                         words_share((double)e->top_operator_ns / (double)e->idle.ns).text,
                         e->top_operator);
    if (e->wait_place && e->pattern == LAUNCHES_ARE_MANY) {
        char *place = wording_place(w, e->wait_place, false);
        wording_evidence(w, " The host cannot get ahead, with %s%s in %s.",
                         words_counted(e->waits / w->steps, "wait").text, w->a_step, place);
        wording_advice(w, "Remove those waits first: a CUDA graph cannot hold them.%s%s",
                       e->wait ? " " : "", e->wait ? pytorch_advice_on_wait(e->wait) : "");
        free(place);
        return;
    }
    advise(w, e->pattern == LAUNCHES_ARE_MANY ? pytorch_advice_on_launches(e->pytorch) : NULL,
           ADVICE[e->pattern]);
}

void wording_sync(const struct wording *w, const struct sync_evidence *e) {
    begin(w, &e->idle, "after the host has waited for it");
    wording_evidence(w, ": %s%s, followed on average by %s with nothing queued.",
                     words_counted(e->idle.gaps / w->steps, "wait").text, w->a_step,
                     mean_gap(&e->idle).text);
    if (e->costliest_api && !e->pytorch)
        wording_evidence(w, " The costliest is %s.", e->costliest_api);
    add_largest_places(w, &e->idle);
    if (e->pytorch)
        wording_advice(w, "%s", pytorch_advice_on_wait(e->pytorch));
    else if (e->reads_results)
        wording_advice(w, "Keep results on the device and read them less often, or launch the next "
                          "work before waiting for the copy.");
    else
        wording_advice(
            w, "Remove the wait: a stream keeps its own order, and cudaStreamWaitEvent orders two. "
               "If the host needs a result, launch the next work before waiting.");
}

void wording_allocation(const struct wording *w, const struct allocation_evidence *e) {
    static const char *const ADVICE[] = {
        [ALLOCATES_OFTEN] = "Allocate once, before the work starts, and reuse the buffers. If an "
                            "allocator caches them, do not empty its cache, and keep sizes steady.",
        [ALLOCATES_AT_START_UP] = "A gap this long is usually a library starting up, or a very "
                                  "large allocation. Warm up and allocate before the part that "
                                  "matters, and reuse the buffers.",
        [ALLOCATES_FROM_POOL] = "The pool is taking its memory from the driver again. Raise its "
                                "cudaMemPoolAttrReleaseThreshold, or reuse the buffers.",
    };
    begin(w, &e->idle, "while the host allocates or frees memory");
    add_count_and_longest(w, &e->idle);
    if (e->costliest_api)
        wording_evidence(w, " The costliest call is %s.", e->costliest_api);
    add_largest_places(w, &e->idle);
    bool is_specific = e->kind == ALLOCATES_OFTEN || e->pytorch == ALLOCATOR_IS_EMPTIED;
    advise(w, is_specific ? pytorch_advice_on_allocation(e->pytorch) : NULL, ADVICE[e->kind]);
}

void wording_queued(const struct wording *w, const struct queued_evidence *e) {
    begin(w, &e->idle, "although its next operation has been launched");
    wording_evidence(w, ": %s%s, of %s on average.",
                     words_counted(e->idle.gaps / w->steps, "gap").text, w->a_step,
                     mean_gap(&e->idle).text);
    add_largest_places(w, &e->idle);
    if (e->is_dependency)
        wording_advice(w,
                       "Gaps this long are not launch latency. %s waits for something unseen: an "
                       "event on another device, a host function, or another process on the GPU. "
                       "Remove that dependency, or give the device other work meanwhile.",
                       w->trace->info.is_recorded ? "It"
                                                  : "Unless events were cut out of the trace, it");
    else
        wording_advice(w,
                       "This is the latency of starting each operation, so run fewer and longer "
                       "ones: fuse neighbouring kernels%s.",
                       e->pytorch == LAUNCHER_EAGER       ? ", as torch.compile does"
                       : e->pytorch == LAUNCHER_OPTIMIZER ? ", as an optimizer with fused=True does"
                                                          : "");
}
