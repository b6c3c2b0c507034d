#include "analyzer/symbols/call_sites.h"

#include "analyzer/symbols/call_sites.sql.h"
#include "analyzer/symbols/native_stacks.h"
#include "analyzer/symbols/operators.h"
#include "analyzer/symbols/python_stacks.h"
#include "schema/tables.h"

#include <string.h>

struct resolver {
    struct session *session;
    struct binary_cache *cache;
    struct native_stacks native;
    struct map native_sites; /* stack id -> struct resolved_site */
    struct python_stacks python;
    struct operator_names operators;
    text_list texts;
    ARRAY(struct call_site_row) rows;
};

static const struct resolved_site *native_site(struct resolver *resolver, int64_t stack_id) {
    bool added = false;
    struct resolved_site *site = memory_check(
        map_put(&resolver->native_sites, &stack_id, sizeof stack_id, sizeof *site, &added));
    if (!added)
        return site;
    stack_frames stack = native_stacks_read(&resolver->native, stack_id);
    *site = user_frame_find(&stack, &resolver->native.kernels, resolver->cache);
    operators_find(&stack, resolver->cache, &resolver->operators, site);
    ARRAY_FREE(stack);
    return site;
}

static struct call_site_row native_row(int64_t stack_id, const struct resolved_site *site) {
    return ROW(call_site_row, .stack_id = stack_id, .api = site->api, .function = site->function,
               .file = site->file, .line = site->line, .module = site->module,
               .address = site->address, .operator= site->operator_name,
               .is_backward = site->is_backward);
}

static void place_in_python(struct call_site_row *row, const struct python_stack *stack) {
    row->file = stack->own->file;
    row->line = stack->own->line;
    row->function = stack->own->function;
    row->module = NULL;
    row->address = UNKNOWN;
    if (stack->package) {
        row->package_file = stack->package->file;
        row->package_line = stack->package->line;
        row->package_function = stack->package->function;
    }
}

static const char *keep_text(struct resolver *resolver, const char *text) {
    char *copy = memory_copy_text(text);
    ARRAY_PUSH(resolver->texts, copy);
    return copy;
}

/* From a row of SQL_UNRESOLVED_STACKS. */
static struct call_site_row combined_row(struct resolver *resolver, sqlite3_stmt *stack) {
    const struct resolved_site *native = native_site(resolver, column_integer(stack, 1));
    struct call_site_row row = native_row(column_integer(stack, 0), native);
    const struct python_stack *forward =
        python_stacks_get(&resolver->python, column_integer(stack, 3));
    if (forward->own) {
        place_in_python(&row, forward);
    } else if (!resolved_site_is_users_extension(native)) {
        const struct python_stack *python =
            python_stacks_get(&resolver->python, column_integer(stack, 2));
        if (python->own)
            place_in_python(&row, python);
    }
    if (column_text(stack, 4)) {
        row.operator= keep_text(resolver, column_text(stack, 4));
        row.shapes = keep_text(resolver, column_text(stack, 5));
    }
    row.is_backward |= column_integer(stack, 6) || forward->count;
    return row;
}

static void resolver_clear(struct resolver *resolver) {
    MAP_EACH (struct resolved_site, site, &resolver->native_sites)
        resolved_site_clear(site);
    map_clear(&resolver->native_sites);
    native_stacks_clear(&resolver->native);
    operator_names_clear(&resolver->operators);
    python_stacks_clear(&resolver->python);
    ARRAY_FREE_WITH_ITEMS(resolver->texts);
    ARRAY_FREE(resolver->rows);
}

void call_sites_store(struct session *session, struct binary_cache *cache) {
    struct resolver resolver = {
        .session = session, .cache = cache, .native.session = session, .python.session = session};
    for (sqlite3_stmt *row = session_query(session, SQL_UNRESOLVED_NATIVE_STACKS, NO_VALUES);
         session_step(session, row);) {
        int64_t id = column_integer(row, 0);
        ARRAY_PUSH(resolver.rows, native_row(id, native_site(&resolver, id)));
    }
    for (sqlite3_stmt *row = session_query(session, SQL_UNRESOLVED_STACKS, NO_VALUES);
         session_step(session, row);)
        ARRAY_PUSH(resolver.rows, combined_row(&resolver, row));
    /* A second try replaces the first only if it names a function. */
    ARRAY_EACH (row, resolver.rows)
        if (row->function ||
            session_run(session, SQL_HAS_CALL_SITE, VALUES(value_integer(row->stack_id))) == 0)
            INSERT_ROW(session, call_site_row, row);
    resolver_clear(&resolver);
}
