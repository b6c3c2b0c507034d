#include "analyzer/trace/allocators.h"

#include "analyzer/text/text.h"
#include "analyzer/trace/allocators.sql.h"

#include <fnmatch.h>

/* What lies between a framework and the driver. cuBLAS and cuDNN keep a workspace for each of the
 * framework's handles. */
static const char PASSES_ON[] = "@(*/lib@(cuda|cudart|cublas*|cudnn*|cusolver*|cusparse*|cufft*|"
                                "warpline)@(.so|-)*|*/cupy_backends/*)";

static const char CACHES[] = "*/@(libc10_cuda*|libtorch_cuda*|xla_cuda_plugin.so|jaxlib/"
                             "@(xla_extension|_jax|libjax_common)*|"
                             "libtensorflow_@(framework|cc)*|cupy/cuda/?(pinned_)memory.*)";

struct allocators {
    struct session *session;
    struct map stacks; /* id -> bool */
};

static bool is_from_cache(struct session *session, int64_t stack_id) {
    bool has_frames = false, has_caller = false, is_cache = false;
    sqlite3_stmt *row = session_query(session, SQL_MODULES_OF_STACK, VALUES(value_id(stack_id)));
    while (session_step(session, row)) {
        const char *path = column_text(row, 0);
        has_frames = true;
        if (has_caller || !path || fnmatch(PASSES_ON, path, FNM_EXTMATCH) == 0)
            continue;
        has_caller = true;
        is_cache = fnmatch(CACHES, path, FNM_EXTMATCH) == 0;
    }
    /* With no stack, as in an import, the kernels show whether a framework is at work. */
    return has_frames ? is_cache : session_run(session, SQL_HAS_CACHING_FRAMEWORK, NO_VALUES) == 1;
}

/* Stream-ordered allocations are the tensors themselves: their cache is in the driver. */
static void sql_is_cached(sqlite3_context *context, int count, sqlite3_value **values) {
    struct allocators *allocators = sqlite3_user_data(context);
    int64_t stack_id = sqlite3_value_int64(values[0]);
    bool is_new = false;
    bool *is_cache = memory_check(
        map_put(&allocators->stacks, &stack_id, sizeof stack_id, sizeof *is_cache, &is_new));
    if (is_new)
        *is_cache = is_from_cache(allocators->session, stack_id);
    const char *kind = (const char *)sqlite3_value_text(values[count - 1]);
    sqlite3_result_int(context, *is_cache && !texts_equal(kind, "pool"));
}

static void free_allocators(void *data) {
    map_clear(&((struct allocators *)data)->stacks);
    free(data);
}

void allocators_define(struct trace *trace) {
    struct allocators *allocators = memory_zeroed(1, sizeof *allocators);
    allocators->session = trace->session;
    sqlite3_create_function_v2(session_database(trace->session), "is_cached", 2, SQLITE_UTF8,
                               allocators, sql_is_cached, NULL, NULL, free_allocators);
}
