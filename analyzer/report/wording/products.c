/* The sentences of the rule on matrix products. */
#include "analyzer/report/wording/queries.sql.h"
#include "analyzer/report/wording/wording.h"

#include <math.h>

/* An odd size from here up is most likely a language model's vocabulary. */
enum { LEAST_VOCABULARY = 20000, BEST_MULTIPLE = 64 };

static struct words teraflops(double gigaflops) {
    return words_number(gigaflops / 1000);
}

static void advise_on_fp32(const struct wording *w, const struct slow_matmul_evidence *e) {
    if (e->is_tf32_on)
        wording_advice(w, "Run the model under torch.autocast(\"cuda\", dtype=torch.bfloat16).");
    else if (e->is_pytorch && e->has_tf32)
        wording_advice(w, "Call torch.set_float32_matmul_precision(\"high\") to use tf32, or for "
                          "the whole gain run the model under torch.autocast(\"cuda\", "
                          "dtype=torch.bfloat16).");
    else if (e->is_pytorch)
        wording_advice(w, "Run the model under torch.autocast(\"cuda\", dtype=torch.float16), with "
                          "a GradScaler if it trains.");
    else if (e->has_tf32)
        wording_advice(w,
                       "Allow tf32 (CUBLAS_TF32_TENSOR_OP_MATH or CUBLAS_COMPUTE_32F_FAST_TF32), "
                       "or for the whole gain keep the matrices in bf16 or fp16.");
    else
        wording_advice(w, "Keep the matrices in fp16.");
    wording_advice(w, " Check that the results are still precise enough.");
}

static void advise_on_size(const struct wording *w, const struct slow_matmul_evidence *e) {
    bool is_vocabulary = e->is_pytorch && e->odd_size >= LEAST_VOCABULARY;
    double multiple = is_vocabulary ? BEST_MULTIPLE : (double)e->multiple;
    wording_advice(w, "Pad that size to %s.",
                   words_count(ceil((double)e->odd_size / multiple) * multiple).text);
    if (is_vocabulary)
        wording_advice(w,
                       " If it is the vocabulary, pad the embedding and the output layer; in "
                       "Transformers, resize_token_embeddings(pad_to_multiple_of=64) does both.");
}

void wording_slow_matmul(const struct wording *w, const struct slow_matmul_evidence *e) {
    const struct library_call *call = e->costliest->call;
    wording_evidence(w, "%s%s, taking %s, ", words_counted(e->calls / w->steps, "product").text,
                     w->a_step, words_duration(e->total_ns / w->steps).text);
    if (e->odd_size)
        wording_evidence(w, "with a size of %s, which is not a multiple of %d.",
                         words_count((double)e->odd_size).text, (int)e->multiple);
    else
        wording_evidence(w, "in fp32 with no tensor cores.");
    if (e->places > 1)
        wording_evidence(w, " They come from %s, and this one has %s of their time.",
                         words_counted((double)e->places, "place").text,
                         words_share(e->place_ns / e->total_ns).text);
    wording_evidence(
        w, " %s runs at %s TFLOP/s, where tensor cores reach %s in %s.", product_words(call).text,
        teraflops((double)call->flops / product_mean_ns(e->costliest)).text,
        teraflops(e->peak_gigaflops).text, e->odd_size ? call->data_type : "half precision");
    if (e->odd_size)
        advise_on_size(w, e);
    else
        advise_on_fp32(w, e);
    if (e->odd_size)
        wording_query(w, SQL_EVIDENCE_ODD_PRODUCTS, (long long)e->odd_size);
    else
        wording_query(w, SQL_EVIDENCE_PRODUCTS_OF_TYPE, call->data_type);
}
