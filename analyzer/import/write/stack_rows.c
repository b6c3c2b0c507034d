#include "analyzer/import/write/stack_rows.h"

#include "analyzer/import/write/stack_rows.sql.h"
#include "analyzer/symbols/call_sites.h"
#include "support/hash.h"

#include <string.h>

static int64_t store_operator_name(struct conversion *conversion, int64_t staged_id) {
    if (!staged_id)
        return 0;
    return store_name(conversion->session,
                      pytorch_operator_name(staging_text(conversion->staging, staged_id)));
}

int64_t stack_rows_store(struct conversion *conversion, const struct stack_parts *parts) {
    if (!parts->python_stack_id && !parts->operator_id && !parts->is_backward)
        return 0;
    int64_t *id =
        conversion_remembered(&conversion->stacks, (int64_t)hash_bytes(0, parts, sizeof *parts),
                              parts->python_stack_id, parts->operator_id);
    if (*id)
        return *id;
    *id = STORE_ROW(conversion->session, stack_row, .python_stack_id = parts->python_stack_id,
                    .forward_stack_id = parts->forward_stack_id,
                    .operator_id = store_operator_name(conversion, parts->operator_id),
                    .shapes_id = conversion_name(conversion, parts->shapes_id),
                    .is_backward = parts->is_backward);
    if (parts->api_id)
        ARRAY_PUSH(conversion->stack_apis, (struct stack_api){*id, parts->api_id});
    return *id;
}

int64_t *stack_rows_python_id(struct conversion *conversion, uint64_t hash) {
    return conversion_remembered(&conversion->python_stacks, (int64_t)hash, 0, 0);
}

bool stack_rows_add_frame(struct conversion *conversion, int64_t python_stack_id, int64_t depth,
                          const char *text) {
    struct session *session = conversion->session;
    struct pytorch_frame frame;
    if (!pytorch_split_frame(text, &frame))
        return false;
    char *file = memory_check(strndup(text, frame.file_length));
    STORE_ROW(session, python_frame_row, .stack_id = python_stack_id, .depth = depth,
              .file_id = store_name(session, file),
              .function_id = store_name(session, frame.function), .line = frame.line);
    free(file);
    return true;
}

int64_t stack_rows_listed_frames(struct conversion *conversion, int64_t frames_id) {
    if (!frames_id)
        return 0;
    int64_t *id = conversion_remembered(&conversion->python_stacks, 0, frames_id, 0);
    if (!*id) {
        char *frames = memory_copy_text(staging_text(conversion->staging, frames_id));
        int64_t next_id = conversion->last_python_stack_id + 1, depth = 0;
        for (char *rest = frames, *frame; (frame = strsep(&rest, "\n"));)
            depth += stack_rows_add_frame(conversion, next_id, depth, frame);
        free(frames);
        *id = depth ? ++conversion->last_python_stack_id : UNKNOWN;
    }
    return MAX(*id, 0);
}

void stack_rows_finish(struct conversion *conversion) {
    struct session *session = conversion->session;
    call_sites_store(session, &(struct binary_cache){0}); /* An import has no native frames. */
    ARRAY_EACH (call, conversion->stack_apis)
        session_run(session, SQL_COMPLETE_IMPORTED_SITE,
                    VALUES(value_text(staging_text(conversion->staging, call->api_id)),
                           value_id(call->stack_id)));
    if (conversion->has_first_lines)
        store_note(session, "import",
                   "PyTorch's profiler gives a Python function one line, usually that of its def, "
                   "so a line here stands for its whole function. warpline run records the line "
                   "that ran.");
}
