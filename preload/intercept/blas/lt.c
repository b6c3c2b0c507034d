#include "preload/intercept/blas/lt.h"

#include "preload/intercept/blas/product.h"
#include "preload/queue/notes.h"

#include <stdlib.h>

/* From cublasLt.h. Every version has these attributes: asking for another would log an error. */
enum { LOG_LEVEL_CALLS = 5, LOG_MASK_CALLS = 16 };
enum { LAYOUT_TYPE = 0, LAYOUT_ROWS = 2, LAYOUT_COLUMNS = 3, LAYOUT_BATCH = 5, LAYOUT_STRIDE = 6 };
enum { PRODUCT_COMPUTE_TYPE, PRODUCT_SCALE_TYPE, PRODUCT_POINTER_MODE, PRODUCT_TRANSPOSE_A };
enum { POINTERS_ON_HOST = 0, ONLY_BETA_ON_HOST = 4 };

/* Positions among the arguments. */
enum { PRODUCT = 1, LAYOUT_OF_A = 4, LAYOUT_OF_B = 6, LAYOUT_OF_D = 11 };

void blas_lt_note_log_level(struct blas_library *library, int level) {
    if ((unsigned)level >= LOG_LEVEL_CALLS)
        library->logs_calls = true;
}

void blas_lt_note_log_mask(struct blas_library *library, int mask) {
    if (mask & LOG_MASK_CALLS)
        library->logs_calls = true;
}

static int number_in_environment(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* The library reads these at its first call, so a program may set them after loading it. */
static bool logs_calls(struct blas_library *library) {
    if (!library->has_read_environment) {
        blas_lt_note_log_level(library, number_in_environment("CUBLASLT_LOG_LEVEL"));
        blas_lt_note_log_mask(library, number_in_environment("CUBLASLT_LOG_MASK"));
        if (number_in_environment("CUBLASLT_NVTX_LEVEL") > 1)
            library->logs_calls = true;
        library->has_read_environment = true;
    }
    return library->logs_calls;
}

struct reader {
    const struct blas_call *call;
    bool has_failed;
};

static int64_t read_attribute(struct reader *reader, int position, int attribute, size_t size) {
    const struct blas_library *library = reader->call->library;
    blas_attribute_getter *get = position == PRODUCT ? library->get_product : library->get_layout;
    const void *descriptor = (const void *)reader->call->words[position];
    union {
        int32_t narrow;
        int64_t wide;
    } value = {.wide = 0};
    size_t written = 0;
    reader->has_failed |= !get || !descriptor || get(descriptor, attribute, &value, size, &written);
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

static int read_int(struct reader *reader, int position, int attribute) {
    return (int)read_attribute(reader, position, attribute, sizeof(int32_t));
}

static int64_t read_size(struct reader *reader, int position, int attribute) {
    return read_attribute(reader, position, attribute, sizeof(int64_t));
}

static bool is_beta_set(struct reader *reader) {
    int mode = read_int(reader, PRODUCT, PRODUCT_POINTER_MODE);
    int type = read_int(reader, PRODUCT, PRODUCT_SCALE_TYPE);
    return !reader->has_failed && (mode == POINTERS_ON_HOST || mode == ONLY_BETA_ON_HOST) &&
           blas_scalar_is_set(reader->call->words[reader->call->function->form->beta], type);
}

/* A layout's rows and columns are the matrix's, in whatever order its elements lie. */
static bool read_product(const struct blas_call *call, struct blas_product *product) {
    struct reader reader = {.call = call};
    bool is_transposed = read_int(&reader, PRODUCT, PRODUCT_TRANSPOSE_A);
    product->m = read_size(&reader, LAYOUT_OF_D, LAYOUT_ROWS);
    product->n = read_size(&reader, LAYOUT_OF_D, LAYOUT_COLUMNS);
    product->k = read_size(&reader, LAYOUT_OF_A, is_transposed ? LAYOUT_ROWS : LAYOUT_COLUMNS);
    product->batch = read_int(&reader, LAYOUT_OF_D, LAYOUT_BATCH);
    product->a_type = read_int(&reader, LAYOUT_OF_A, LAYOUT_TYPE);
    product->b_type = read_int(&reader, LAYOUT_OF_B, LAYOUT_TYPE);
    product->output_type = read_int(&reader, LAYOUT_OF_D, LAYOUT_TYPE);
    product->shares_a = product->batch > 1 && !read_size(&reader, LAYOUT_OF_A, LAYOUT_STRIDE);
    product->shares_b = product->batch > 1 && !read_size(&reader, LAYOUT_OF_B, LAYOUT_STRIDE);
    product->compute = read_int(&reader, PRODUCT, PRODUCT_COMPUTE_TYPE);
    product->adds_c = is_beta_set(&reader);
    /* An empty product launches nothing, so its sizes are elsewhere, as a grouped one's are. */
    return !reader.has_failed && product->m && product->n;
}

bool blas_lt_describe(const struct blas_call *call, struct library_signature *signature) {
    struct blas_product product = {0};
    signature->library = "cublasLt";
    signature->function = call->function->name;
    if (logs_calls(call->library))
        notes_post("coverage", "cuBLASLt was logging every call, so it was not asked for the "
                               "shapes of its products.");
    else if (read_product(call, &product))
        blas_product_describe(&product, signature);
    return true;
}
