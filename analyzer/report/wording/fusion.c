/* The sentences of the rules on fusion. */
#include "analyzer/kernel/category.h"
#include "analyzer/report/wording/queries.sql.h"
#include "analyzer/report/wording/wording.h"

static const char *label_of(const struct wording *w, const struct site *site, bool by_operator) {
    const char *name = by_operator ? category_operator_of(site) : NULL;
    return name ? name : wording_short_name(w, site->activity->name);
}

/* By operators, unless one of them launched the whole chain. */
static void list_example(const struct wording *w, const struct fusion_evidence *e) {
    size_t count = MIN(e->example_kernels, COUNT_OF(e->example));
    bool by_operator = false;
    for (size_t i = 1; i < count; i++)
        by_operator |= category_operator_of(e->example[i]) != category_operator_of(e->example[0]);
    count = by_operator ? count : MIN(count, 3);
    for (size_t i = 0; i < count; i++)
        wording_evidence(w, "%s%s", i ? ", " : " The largest here runs ",
                         label_of(w, e->example[i], by_operator));
    if (e->example_kernels > count)
        wording_evidence(w, " and %zu more", e->example_kernels - count);
    wording_evidence(w, ".");
}

static void end(const struct wording *w, const struct fusion_evidence *e) {
    if (e->places > 1 && e->place_share < 0.95 && e->kind != FUSION_OPTIMIZER)
        wording_evidence(w, " This place has %s of the gain, and %s the rest.",
                         words_share(e->place_share).text,
                         words_counted((double)e->places - 1, "other").text);
    const struct example *example = &w->out->example;
    char *stream = e->example_stream == UNKNOWN
                       ? memory_copy_text("NULL")
                       : memory_format("%lld", (long long)e->example_stream);
    wording_query(w, SQL_EVIDENCE_FUSION, stream,
                  (long long)trace_view_ns(w->trace, example->start_ns),
                  (long long)trace_view_ns(w->trace, example->end_ns));
    free(stream);
}

void wording_unfused_attention(const struct wording *w, const struct fusion_evidence *e) {
    wording_evidence(w, "Attention runs as separate products around a softmax, ");
    wording_evidence(
        w, "in %s%s%s",
        words_counted((double)(e->runs ? e->runs : e->backward_runs) / w->steps, "call").text,
        w->a_step, e->backward_runs ? " and in the backward pass" : "");
    wording_evidence(w, ". Its %s take %s%s, and pass the whole matrix of scores through memory.",
                     words_counted((double)e->kernels / w->steps, "kernel").text,
                     words_duration((double)e->total_ns / w->steps).text, w->a_step);
    if (e->kind == FUSION_FALLBACK)
        wording_advice(w, "scaled_dot_product_attention fell back to its math backend. Leave that "
                          "one out with torch.nn.attention.sdpa_kernel, and PyTorch says why the "
                          "fused ones refuse the inputs: often their type, head size or mask.");
    else if (w->is_pytorch)
        wording_advice(w,
                       "Call torch.nn.functional.scaled_dot_product_attention, which never stores "
                       "the scores. In Transformers, set attn_implementation=\"sdpa\" if the "
                       "model has it.");
    else
        wording_advice(w, "Use a fused attention kernel, such as cuDNN's or FlashAttention, which "
                          "never stores the scores.");
    end(w, e);
}

static void word_optimizer(const struct wording *w, const struct fusion_evidence *e) {
    wording_evidence(w,
                     "Updating the parameters takes %s and %s%s, with a pass over them for each "
                     "operation.",
                     words_counted((double)e->kernels / w->steps, "kernel").text,
                     words_duration((double)e->total_ns / w->steps).text, w->a_step);
    wording_advice(w, w->is_pytorch ? "Pass fused=True to the optimizer, which Adam, AdamW and SGD "
                                      "take, or put its step under torch.compile."
                                    : "Do the whole update of an element in one kernel.");
}

static void word_chains(const struct wording *w, const struct fusion_evidence *e) {
    wording_evidence(w,
                     "%s of elementwise kernels%s, %s in all, %s %s. Each kernel reads and writes "
                     "whole arrays.",
                     words_counted((double)e->runs / w->steps, "chain").text, w->a_step,
                     words_counted((double)e->kernels / w->steps, "launch").text,
                     (double)e->runs == w->steps ? "takes" : "take",
                     words_duration((double)e->total_ns / w->steps).text);
    list_example(w, e);
    wording_advice(w, w->is_pytorch
                          ? "Put this code under torch.compile, which makes one kernel of a chain."
                          : "Make one kernel of each chain, so that the values between its "
                            "operations stay in registers.");
}

void wording_fusible_elementwise(const struct wording *w, const struct fusion_evidence *e) {
    if (e->kind == FUSION_OPTIMIZER)
        word_optimizer(w, e);
    else
        word_chains(w, e);
    end(w, e);
}
