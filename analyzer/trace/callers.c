#include "analyzer/trace/callers.h"

#include "analyzer/text/abbreviations.h"
#include "analyzer/text/words.h"
#include "analyzer/trace/load.h"
#include "schema/tables.h"

#include <inttypes.h>
#include <string.h>

static char *brief_name(const char *name) {
    bool is_plain = !name || (strlen(name) <= ABBREVIATION_WIDTH && !strchr(name, '('));
    return is_plain ? memory_copy_text(name) : abbreviate(name);
}

char *caller_describe(const char *file, int64_t line, const char *function, const char *callee) {
    char *names = brief_name(callee), *outer = brief_name(function);
    if (outer)
        words_append(&names, "%s%s", names ? " in " : "", outer);
    free(outer);
    if (!file || line <= 0)
        return names;
    char *text = memory_format("%s:%" PRId64, basename(file), line);
    if (names)
        words_append(&text, " (%s)", names);
    free(names);
    return text;
}

static char *location_of(const struct call_site_row *row, const char *operator_name) {
    if (!row->package_file)
        return caller_describe(row->file, row->line, row->function, operator_name);
    char *text = caller_describe(row->package_file, row->package_line,
                                 operator_name ? NULL : row->package_function, operator_name);
    char *own = caller_describe(row->file, row->line, NULL, NULL);
    if (text && own)
        words_append(&text, " from %s", own);
    free(own);
    return text;
}

void callers_load(struct trace *trace) {
    struct text_pool *texts = &trace->index->texts;
    FOR_EACH_ROW (trace->session, call_site_row, row, "", NO_VALUES) {
        char *location = location_of(&row, row.operator), *line = location_of(&row, NULL);
        bool has_function = location;
        if (!location && row.module && row.address != UNKNOWN)
            location = memory_format("%s+0x%" PRIx64, basename(row.module), row.address);
        struct caller *caller = memory_check(map_put(&trace->index->callers, &row.stack_id,
                                                     sizeof row.stack_id, sizeof *caller, NULL));
        *caller = (struct caller){
            .api = text_pool_add(texts, row.api),
            .location = text_pool_add(texts, location),
            .line_location = text_pool_add(texts, line ? line : location),
            .function = text_pool_add(texts, row.function),
            .file = text_pool_add(texts, row.file),
            .line = row.line,
            .package_function = text_pool_add(texts, row.package_function),
            .package_file = text_pool_add(texts, row.package_file),
            .package_line = row.package_line,
            .operator_name = text_pool_add(texts, row.operator),
            .shapes = text_pool_add(texts, row.shapes),
            .is_backward = row.is_backward == 1,
            .has_function = has_function,
        };
        free(location);
        free(line);
    }
}
