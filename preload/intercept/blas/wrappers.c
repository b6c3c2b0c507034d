#include "preload/intercept/blas/wrappers.h"

#include "preload/base/hot.h"
#include "preload/intercept/blas/gemm.h"
#include "preload/intercept/blas/handles.h"
#include "preload/intercept/blas/lt.h"
#include "preload/intercept/thunks.h"
#include "support/macros.h"

#define TARGET(thunk, form) ((__typeof__(&wrap_blas_##form))thunk_targets[thunk])
#define WORD(position) word_##position

struct product_arguments {
    uint32_t thunk;
    const uint64_t *words;
};

/* Only cuBLASLt's product has no sizes among its arguments. */
static bool describe(const void *arguments, struct library_signature *signature) {
    const struct product_arguments *given = arguments;
    struct blas_call call = blas_libraries_route(given->thunk, given->words);
    return (call.function->form->m ? blas_gemm_describe : blas_lt_describe)(&call, signature);
}

#define DEFINE_WRAPPER(name, count, ...)                                                           \
    HOT_CODE int wrap_blas_##name(WORDS_##count(WORD_PARAMETER)) {                                 \
        const uint64_t words[] = {WORDS_##count(WORD)};                                            \
        struct product_arguments given = {thunk_taken, words};                                     \
        struct library_call open = {.describe = describe, .arguments = &given};                    \
        bool is_outermost = library_calls_open(&open);                                             \
        int status = TARGET(given.thunk, name)(WORDS_##count(WORD));                               \
        if (is_outermost)                                                                          \
            library_calls_close();                                                                 \
        return status;                                                                             \
    }
EACH_BLAS_FORM(DEFINE_WRAPPER)

HOT_CODE int wrap_blas_SET_MATH_MODE(uint64_t handle, int mode) {
    int status = TARGET(thunk_taken, SET_MATH_MODE)(handle, mode);
    if (status == 0)
        blas_handles_set_math(handle, mode);
    return status;
}

HOT_CODE int wrap_blas_SET_POINTER_MODE(uint64_t handle, int mode) {
    int status = TARGET(thunk_taken, SET_POINTER_MODE)(handle, mode);
    if (status == 0)
        blas_handles_set_pointers(handle, mode != 0);
    return status;
}

/* Another thread can be given the same handle as soon as cuBLAS has let go of it. */
int wrap_blas_DESTROY(uint64_t handle) {
    uint32_t thunk = thunk_taken;
    blas_handles_forget(handle);
    return TARGET(thunk, DESTROY)(handle);
}

int wrap_blas_SET_LOG_LEVEL(int level) {
    uint32_t thunk = thunk_taken;
    blas_lt_note_log_level(blas_libraries_route(thunk, NULL).library, level);
    return TARGET(thunk, SET_LOG_LEVEL)(level);
}

int wrap_blas_SET_LOG_MASK(int mask) {
    uint32_t thunk = thunk_taken;
    blas_lt_note_log_mask(blas_libraries_route(thunk, NULL).library, mask);
    return TARGET(thunk, SET_LOG_MASK)(mask);
}
