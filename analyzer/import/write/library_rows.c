#include "analyzer/import/write/library_rows.h"

#include "analyzer/import/vocabulary/collectives.h"
#include "analyzer/import/vocabulary/products.h"
#include "analyzer/import/write/library_rows.sql.h"
#include "analyzer/text/text.h"

enum { IS_JUDGED = 1, IN_PRODUCT = 2, IN_COLLECTIVE = 4, IS_TF32 = 8 };

static int64_t traits_of(struct library_rows *rows, int64_t activity_id) {
    struct staging *staging = rows->conversion->staging;
    int64_t *traits = conversion_remembered(&rows->kernels, activity_id, 0, 0);
    if (*traits)
        return *traits;
    const struct activity_row *activity = staging_activity(staging, activity_id);
    const char *name = staging_text(staging, activity->name_id);
    /* cuBLAS clears its workspace before some kernels. */
    *traits = IS_JUDGED | (activity->kind == OPERATION_MEMSET ? IN_PRODUCT : 0);
    if (activity->kind == OPERATION_KERNEL)
        *traits |=
            (products_include_kernel(name) ? IN_PRODUCT : 0) |
            (products_kernel_is_tf32(name) ? IS_TF32 : 0) |
            (activity->is_collective == 1 || collectives_include_kernel(name) ? IN_COLLECTIVE : 0);
    return *traits;
}

static int64_t store_signature(struct library_rows *rows, int64_t staged_id, bool is_tf32) {
    int64_t *id = conversion_remembered(&rows->signatures, staged_id, is_tf32, 0);
    if (!*id) {
        struct library_signature_row row = *staging_signature(rows->conversion->staging, staged_id);
        row.id = 0;
        row.data_type = is_tf32 ? "tf32" : row.data_type;
        *id = INSERT_ROW(rows->conversion->session, library_signature_row, &row);
    }
    return *id;
}

int64_t library_rows_call_of(struct library_rows *rows, const struct device_event_row *operation,
                             struct library_call_origin origin) {
    int64_t staged_id = operation->signature_id ? operation->signature_id : origin.signature_id;
    if (!staged_id)
        return 0;
    int64_t traits = traits_of(rows, operation->activity_id);
    /* warpline's own export has judged its operations already. */
    if (operation->library_call) {
        origin =
            (struct library_call_origin){-operation->library_call, staged_id, operation->sequence};
        traits = IN_PRODUCT | IN_COLLECTIVE;
    }
    const struct library_signature_row *signature =
        staging_signature(rows->conversion->staging, staged_id);
    if (!(traits & (texts_equal(signature->library, "nccl") ? IN_COLLECTIVE : IN_PRODUCT)))
        return 0;
    /* Only the kernel shows that TF32 was allowed, and it need not be the call's first operation.
     */
    bool is_tf32 = (traits & IS_TF32) && texts_equal(signature->data_type, "fp32");
    int64_t alone = 0;
    int64_t *id = origin.number
                      ? conversion_remembered(&rows->invocations, origin.number, staged_id, 0)
                      : &alone;
    if (!*id || is_tf32)
        *id = STORE_ROW(rows->conversion->session, library_invocation_row, .id = *id,
                        .signature_id = store_signature(rows, staged_id, is_tf32),
                        .sequence = origin.sequence);
    return *id;
}

void library_rows_finish(struct library_rows *rows) {
    struct session *session = rows->conversion->session;
    if (map_count(&rows->signatures))
        session_run(session, SQL_DROP_UNUSED_SIGNATURES, NO_VALUES);
    map_clear(&rows->signatures);
    map_clear(&rows->invocations);
    map_clear(&rows->kernels);
}
