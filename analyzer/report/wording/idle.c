/* The sentences of the rules on idle time. */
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
    wording_evidence(w, ": %s in all, the longest %s.",
                     words_counted((double)idle->gaps, "gap").text,
                     words_duration((double)idle->longest_ns).text);
}

static struct words mean_gap(const struct idle_evidence *idle) {
    return words_duration((double)idle->ns / (double)idle->gaps);
}

void wording_host_stall(const struct wording *w, const struct host_stall_evidence *e) {
    begin(w, &e->idle, "while the host makes no CUDA call for 1 ms or more");
    add_count_and_longest(w, &e->idle);
    if (e->is_in_data_loader)
        wording_advice(w, "Load batches ahead in other processes: raise the DataLoader's "
                          "num_workers, and set persistent_workers=True.");
    else
        wording_advice(w, "Move that host work (input, preprocessing, logging) to another thread "
                          "or process, or launch the next GPU work before doing it.");
}

void wording_launch_bound(const struct wording *w, const struct launch_bound_evidence *e) {
    static const char *const ADVICE[] = {
        [LAUNCHES_ARE_MANY] = "Launch less often: capture the repeated part in a CUDA graph, fuse "
                              "the short kernels, or give each launch more work.",
        [LAUNCHES_LOAD_CODE] = "Launch calls this slow are loading or compiling code. Warm up "
                               "before the part that matters, and build for this GPU's "
                               "architecture so that no PTX is compiled at run time.",
        [LAUNCHES_ARE_MOSTLY_GRAPHS] = "Most work is in graphs already: capture the launches "
                                       "between them too, or put several rounds in one graph.",
    };
    begin(w, &e->idle, "waiting for the next launch");
    wording_evidence(w, ": %s in all, of %s on average. It runs %s%s, %s of them under 10 us.",
                     words_counted((double)e->idle.gaps, "gap").text, mean_gap(&e->idle).text,
                     words_counted(e->operations / w->steps, "operation").text, w->a_step,
                     words_share(e->short_share).text);
    if (e->recorder_cost_ns)
        wording_evidence(w,
                         " Recording itself cost the host %s over the run, which widens the gaps.",
                         words_duration((double)e->recorder_cost_ns).text);
    wording_advice(w, "%s", ADVICE[e->pattern]);
}

void wording_sync(const struct wording *w, const struct sync_evidence *e) {
    begin(w, &e->idle, "after the host has waited for it");
    wording_evidence(w, ": %s%s, followed on average by %s with nothing queued.",
                     words_counted((double)e->idle.gaps / w->steps, "wait").text, w->a_step,
                     mean_gap(&e->idle).text);
    if (e->costliest_api)
        wording_evidence(w, " The costliest is %s.", e->costliest_api);
    if (e->is_copy)
        wording_advice(w, "Keep results on the device and read them less often, or copy "
                          "asynchronously with pinned memory and read them a step later.");
    else
        wording_advice(
            w, "Remove the wait: a stream keeps its own order, and cudaStreamWaitEvent orders two. "
               "If the host needs a result, launch the next work before waiting.");
}

void wording_allocation(const struct wording *w, const struct allocation_evidence *e) {
    begin(w, &e->idle, "while the host allocates or frees memory");
    add_count_and_longest(w, &e->idle);
    if (e->costliest_api)
        wording_evidence(w, " The costliest call is %s.", e->costliest_api);
    if (e->is_start_up)
        wording_advice(
            w, "A gap this long is usually a library starting up, or a very large allocation. Warm "
               "up and allocate before the part that matters, and reuse the buffers.");
    else
        wording_advice(w, "Allocate once, before the work starts, and reuse the buffers; or take "
                          "them from a pool, such as that of cudaMallocAsync.");
}

void wording_queued(const struct wording *w, const struct queued_evidence *e) {
    begin(w, &e->idle, "although its next operation has been launched");
    wording_evidence(w, ": %s%s, of %s on average.",
                     words_counted((double)e->idle.gaps / w->steps, "gap").text, w->a_step,
                     mean_gap(&e->idle).text);
    if (e->is_dependency)
        wording_advice(w, "Gaps this long mean that it waits for something unseen: an event on "
                          "another device, a host function, or another process on the GPU. Remove "
                          "that dependency, or give the device other work meanwhile.");
    else
        wording_advice(w, "This is the latency of starting each operation, so run fewer and longer "
                          "ones: fuse neighbouring kernels.");
}
