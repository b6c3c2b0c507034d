/* The sentences of the rules on copies and collectives. */
#include "analyzer/report/wording/queries.sql.h"
#include "analyzer/report/wording/wording.h"

static bool is_most(const struct copy_evidence *e, int64_t count) {
    return 2 * count > e->count;
}

/* "12 copies a step" */
static void begin(const struct wording *w, const struct copy_evidence *e) {
    wording_evidence(w, "%s%s", words_counted((double)e->count / w->steps, "copy").text, w->a_step);
}

/* `kind` is the rule's condition on the rows of `copy_places`. The location may be NULL. */
static void query(const struct wording *w, const struct copy_evidence *e, const char *kind,
                  const char *location) {
    char *device = e->device == UNKNOWN ? memory_copy_text("NULL")
                                        : memory_format("%lld", (long long)e->device);
    wording_query(w, SQL_EVIDENCE_COPIES, device, kind, location);
    free(device);
}

static void end(const struct wording *w, const struct copy_evidence *e, const char *kind) {
    if (e->places > 1)
        wording_evidence(
            w, " They are spread over %s, none of which matters alone.",
            words_counted((double)e->places, e->has_larger_places ? "other place" : "place").text);
    query(w, e, kind, w->out->location);
}

static void advise_on_repeats(const struct wording *w, const struct copy_evidence *e) {
    if (is_most(e, e->repeated[REPEATS_SAME_DATA]))
        wording_advice(w, " Most of them look unchanged since they were last sent, so perhaps they "
                          "can stay on the device.");
}

void wording_pageable_copy(const struct wording *w, const struct copy_evidence *e) {
    begin(w, e);
    wording_evidence(w, " %s pageable memory: %s%s at %s GB/s, with no kernel running for %s%s.",
                     !e->to_host     ? "from"
                     : !e->to_device ? "to"
                                     : "to or from",
                     words_bytes((double)e->bytes / w->steps).text, w->a_step,
                     words_number((double)e->bytes / (double)MAX(e->total_ns, 1)).text,
                     words_duration((double)(e->exposed_ns + e->idle_ns) / w->steps).text,
                     w->a_step);
    wording_advice(
        w, "Use pinned buffers (%s), which copy faster and asynchronously.",
        !w->is_pytorch ? "cudaMallocHost or cudaHostRegister"
        : e->to_host > e->to_device
            ? "copy_ into a tensor made with pin_memory=True"
            : "pin_memory=True in the DataLoader or the tensor, and non_blocking=True in .to()");
    if (!is_most(e, e->on_own_stream))
        wording_advice(w, " Then copy on another stream, while the kernels run.");
    advise_on_repeats(w, e);
    end(w, e, SQL_EVIDENCE_IS_PAGEABLE);
}

void wording_small_copies(const struct wording *w, const struct copy_evidence *e) {
    begin(w, e);
    wording_evidence(w, " of %s on average, each costing %s with the idle time around it.",
                     words_bytes((double)e->bytes / (double)e->count).text,
                     words_duration((double)(e->exposed_ns + e->idle_ns) / (double)e->count).text);
    if (is_most(e, e->count - e->to_device - e->to_host))
        wording_advice(w,
                       "They do not involve the host: lay the pieces out in one buffer, or move "
                       "them with one kernel%s.",
                       w->is_pytorch ? " (torch._foreach_copy_)" : "");
    else if (e->to_host > e->to_device)
        wording_advice(w, "Gather the values in one buffer on the device, and read that once%s.",
                       w->is_pytorch ? ": torch.stack them and call .tolist(), not .item() on each"
                                     : "");
    else if (w->is_pytorch)
        wording_advice(w, "Pack them into one tensor and move that once, or make them on the "
                          "device, with device= in place of .to().");
    else
        wording_advice(w, "Pack them into one buffer and copy that once, pass small inputs as "
                          "kernel arguments, or keep the values on the device.");
    end(w, e, SQL_EVIDENCE_IS_SMALL);
}

/* Asks only for what most of the copies lack. None of them is pageable. */
static void advise_on_overlap(const struct wording *w, const struct copy_evidence *e) {
    bool is_waited_for = is_most(e, e->waited_for), is_result = is_most(e, e->to_host);
    const char *part = is_result ? "each result while the kernels work on the next"
                                 : "the next part while the kernels work on this one";
    if (!is_most(e, e->on_own_stream))
        wording_advice(w, "Copy %s, on another stream.", part);
    else
        wording_advice(w,
                       "They already use streams, but take turns with the kernels. Split them into "
                       "parts, or use two buffers, and copy %s.",
                       part);
    if (is_waited_for)
        wording_advice(w,
                       " The host waits for each copy: let it go on%s, and wait for an event only "
                       "where the data is needed.",
                       w->is_pytorch ? " with non_blocking=True" : "");
}

void wording_exposed_copy(const struct wording *w, const struct exposed_copy_evidence *e) {
    begin(w, &e->copies);
    wording_evidence(
        w,
        ", %s%s, with no kernel running for %s%s. Kernels run for %s%s with no copy "
        "beside them.",
        words_bytes((double)e->copies.bytes / w->steps).text, w->a_step,
        words_duration((double)(e->copies.exposed_ns + e->copies.idle_ns) / w->steps).text,
        w->a_step, words_duration((double)e->cover_ns / w->steps).text, w->a_step);
    advise_on_overlap(w, &e->copies);
    if (e->copies.exposed_ns / 2 > e->cover_ns)
        wording_advice(w, " The kernels are too short to hide most of it, so also copy less.");
    advise_on_repeats(w, &e->copies);
    end(w, &e->copies, SQL_EVIDENCE_IS_TRANSFER);
}

void wording_repeated_upload(const struct wording *w, const struct exposed_copy_evidence *e) {
    const struct copy_evidence *copies = &e->copies;
    wording_evidence(w,
                     "%s%s, %s in all, with no kernel running for %s%s. The kernels take %s%s, too "
                     "little to hide them. ",
                     words_counted((double)copies->count / w->steps, "upload").text, w->a_step,
                     words_bytes((double)copies->bytes / w->steps).text,
                     words_duration((double)(copies->exposed_ns + copies->idle_ns) / w->steps).text,
                     w->a_step, words_duration((double)e->cover_ns / w->steps).text, w->a_step);
    if (is_most(copies, copies->repeated[REPEATS_SAME_DATA])) {
        wording_evidence(w, "Each sends a buffer that was sent before, and a sample of its bytes "
                            "has not changed.");
        wording_advice(w, "%s If parts of it change, send only those.",
                       w->is_pytorch
                           ? "Call .to(device) once, before the loop, and keep the result."
                           : "Upload it once, before the loop, and keep it on the device.");
        wording_advice(w, " If it does not fit, do more work for each upload.");
    } else {
        wording_evidence(w,
                         is_most(copies, copies->repeated[REPEATS_OFFLOADED])
                             ? "They are offloaded parameters, which every pass fetches again."
                             : "They look like a model's weights: the same sizes come back layer "
                               "after layer, with a product for each.");
        wording_advice(w, "Keep the weights on the device, if need be in a narrower type or split "
                          "over more GPUs. Otherwise use larger batches, which share each upload.");
    }
    if (copies->places > 1)
        wording_evidence(w, " Not all of them are made at this place.");
    query(w, copies, SQL_EVIDENCE_IS_UPLOAD, NULL);
}

void wording_exposed_communication(const struct wording *w,
                                   const struct communication_evidence *e) {
    wording_evidence(
        w,
        "Communication runs for %s%s, and %s of that overlaps no compute. It includes any wait "
        "for a slower rank.",
        words_duration((double)e->total_ns / w->steps).text, w->a_step,
        words_share((double)e->exposed_ns / (double)e->total_ns).text);
    if (e->largest)
        wording_evidence(w, " It is spread out: %s is exposed for %s%s.",
                         wording_short_name(w, e->largest),
                         words_duration((double)e->largest_ns / w->steps).text, w->a_step);
    wording_advice(w,
                   "Unless a straggler explains it, start each collective as "
                   "soon as its data is ready, %sor send fewer bytes.",
                   e->shares_stream ? "on its own stream, " : "");
    wording_query(w, SQL_EVIDENCE_COMMUNICATION);
}
