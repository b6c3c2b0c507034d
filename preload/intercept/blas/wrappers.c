#include "preload/intercept/blas/wrappers.h"

#include "preload/intercept/blas/gemm.h"
#include "preload/intercept/blas/handles.h"
#include "preload/intercept/blas/lt.h"

#define TARGET(call, form) ((__typeof__(&wrap_blas_##form))blas_call_target(&(call)))
#define WORD(position) word_##position

/* Only cuBLASLt's product has no sizes among its arguments. */
#define DEFINE_WRAPPER(name, count, ...)                                                           \
    int wrap_blas_##name(WORDS_##count(WORD_PARAMETER)) {                                          \
        const uint64_t words[] = {WORDS_##count(WORD)};                                            \
        struct blas_call call = blas_libraries_route(words);                                       \
        struct library_call open = {.describe = call.function->form->m ? blas_gemm_describe        \
                                                                       : blas_lt_describe,         \
                                    .arguments = &call};                                           \
        bool is_outermost = library_calls_open(&open);                                             \
        int status = TARGET(call, name)(WORDS_##count(WORD));                                      \
        if (is_outermost)                                                                          \
            library_calls_close();                                                                 \
        return status;                                                                             \
    }
EACH_BLAS_FORM(DEFINE_WRAPPER)

static struct blas_modes modes_of(uint64_t handle) {
    struct blas_modes modes;
    blas_handles_get(handle, &modes);
    return modes;
}

int wrap_blas_SET_MATH_MODE(uint64_t handle, int mode) {
    struct blas_call call = blas_libraries_route(NULL);
    int status = TARGET(call, SET_MATH_MODE)(handle, mode);
    if (status == 0)
        blas_handles_set(handle,
                         (struct blas_modes){(uint8_t)mode, modes_of(handle).has_device_scalars});
    return status;
}

int wrap_blas_SET_POINTER_MODE(uint64_t handle, int mode) {
    struct blas_call call = blas_libraries_route(NULL);
    int status = TARGET(call, SET_POINTER_MODE)(handle, mode);
    if (status == 0)
        blas_handles_set(handle, (struct blas_modes){modes_of(handle).math, mode != 0});
    return status;
}

/* Another thread can be given the same handle as soon as cuBLAS has let go of it. */
int wrap_blas_DESTROY(uint64_t handle) {
    struct blas_call call = blas_libraries_route(NULL);
    blas_handles_set(handle, (struct blas_modes){0});
    return TARGET(call, DESTROY)(handle);
}

int wrap_blas_SET_LOG_LEVEL(int level) {
    struct blas_call call = blas_libraries_route(NULL);
    blas_lt_note_log_level(call.library, level);
    return TARGET(call, SET_LOG_LEVEL)(level);
}

int wrap_blas_SET_LOG_MASK(int mask) {
    struct blas_call call = blas_libraries_route(NULL);
    blas_lt_note_log_mask(call.library, mask);
    return TARGET(call, SET_LOG_MASK)(mask);
}
