#include "preload/intercept/blas/forms.h"

#include <stddef.h>

#define DEFINE_FORM(form, count, ...)                                                              \
    static const struct blas_form FORM_OF_##form[] = {{__VA_ARGS__}};
EACH_BLAS_FORM(DEFINE_FORM)

#define FORM_OF_SET_MATH_MODE NULL
#define FORM_OF_SET_POINTER_MODE NULL
#define FORM_OF_DESTROY NULL
#define FORM_OF_SET_LOG_LEVEL NULL
#define FORM_OF_SET_LOG_MASK NULL

#define DESCRIBE(symbol, name, form, is_wide, input, output, compute)                              \
    {#symbol, #name, FORM_OF_##form, is_wide, CUDA_##input, CUDA_##output, BLAS_COMPUTE_##compute},
const struct blas_function BLAS_FUNCTIONS[BLAS_FUNCTION_COUNT] = {EACH_BLAS_FUNCTION(DESCRIBE)};
