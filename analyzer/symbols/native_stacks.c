#include "analyzer/symbols/native_stacks.h"

#include "analyzer/symbols/library_code.h"
#include "analyzer/symbols/native_stacks.sql.h"
#include "schema/tables.h"

#include <string.h>

static void load_names(struct native_stacks *reader) {
    struct session *session = reader->session;
    for (sqlite3_stmt *row = session_query(session, SQL_LAUNCHED_KERNELS, NO_VALUES);
         session_step(session, row);) {
        const char *name = column_text(row, 0);
        if (name)
            memory_check(map_put(&reader->kernels, name, strlen(name), 0, NULL));
    }
    FOR_EACH_ROW (session, module_row, row, "", NO_VALUES) {
        struct stack_frame *module =
            memory_check(map_put(&reader->modules, &row.id, sizeof row.id, sizeof *module, NULL));
        *module = (struct stack_frame){.module = memory_copy_text(row.path),
                                       .build_id = memory_copy_text(row.build_id),
                                       .is_library = row.path && library_code_is_file(row.path)};
    }
    reader->has_names = true;
}

stack_frames native_stacks_read(struct native_stacks *reader, int64_t stack_id) {
    if (!reader->has_names)
        load_names(reader);
    stack_frames stack = {0};
    sqlite3_stmt *row =
        session_query(reader->session, SQL_FRAMES_OF_NATIVE_STACK, VALUES(value_id(stack_id)));
    while (session_step(reader->session, row)) {
        int64_t module_id = column_integer(row, 0);
        const struct stack_frame *module = map_get(&reader->modules, &module_id, sizeof module_id);
        struct stack_frame frame = module ? *module : (struct stack_frame){0};
        frame.address = column_integer(row, 1);
        ARRAY_PUSH(stack, frame);
    }
    return stack;
}

void native_stacks_clear(struct native_stacks *reader) {
    MAP_EACH (struct stack_frame, module, &reader->modules) {
        free(module->module);
        free(module->build_id);
    }
    map_clear(&reader->modules);
    map_clear(&reader->kernels);
}
