#include "analyzer/symbols/call_sites.h"

#include "analyzer/symbols/call_sites.sql.h"
#include "analyzer/symbols/user_frame.h"
#include "schema/tables.h"

#include <string.h>

static void free_site(struct resolved_site *site) {
    free(site->api);
    free(site->function);
    free(site->file);
    free(site->module);
}

static void free_sites(struct map *sites) {
    MAP_EACH (struct resolved_site, site, sites)
        free_site(site);
    map_clear(sites);
}

/* Takes over the site's texts. It replaces an earlier site only if it names a function. */
static void put_site(struct map *sites, int64_t stack_id, struct resolved_site site) {
    bool added = false;
    struct resolved_site *place =
        memory_check(map_put(sites, &stack_id, sizeof stack_id, sizeof site, &added));
    if (added || site.function) {
        free_site(place);
        *place = site;
    } else {
        free_site(&site);
    }
}

static char *copy_column(sqlite3_stmt *row, int column) {
    return memory_copy_text(column_text(row, column));
}

static void load_stored(struct session *session, struct map *sites) {
    FOR_EACH_ROW (session, call_site_row, row, "", NO_VALUES)
        put_site(sites, row.stack_id,
                 (struct resolved_site){memory_copy_text(row.api), memory_copy_text(row.function),
                                        memory_copy_text(row.file), row.line,
                                        memory_copy_text(row.module), row.address});
}

static struct map load_kernels(struct session *session) {
    struct map kernels = {0};
    for (sqlite3_stmt *row = session_query(session, SQL_LAUNCHED_KERNELS, NO_VALUES);
         session_step(session, row);) {
        const char *name = column_text(row, 0);
        if (name)
            memory_check(map_put(&kernels, name, strlen(name), 0, NULL));
    }
    return kernels;
}

static void clear_stack(stack_frames *stack) {
    ARRAY_EACH (frame, *stack) {
        free(frame->module);
        free(frame->build_id);
    }
    ARRAY_FREE(*stack);
}

static void load_sites(struct session *session, struct binary_cache *cache, struct map *sites) {
    load_stored(session, sites);
    sqlite3_stmt *row = session_query(session, SQL_UNNAMED_FRAMES, NO_VALUES);
    bool more = session_step(session, row);
    struct map kernels = more ? load_kernels(session) : (struct map){0};
    while (more) {
        int64_t stack_id = column_integer(row, 0);
        stack_frames stack = {0};
        do {
            ARRAY_PUSH(stack, (struct stack_frame){copy_column(row, 1), copy_column(row, 2),
                                                   column_integer(row, 3)});
            more = session_step(session, row);
        } while (more && column_integer(row, 0) == stack_id);
        put_site(sites, stack_id, user_frame_find(&stack, &kernels, cache));
        clear_stack(&stack);
    }
    map_clear(&kernels);
}

void call_sites_store(struct session *session, struct binary_cache *cache) {
    struct map sites = {0};
    load_sites(session, cache, &sites);
    MAP_EACH (struct resolved_site, site, &sites) {
        int64_t stack_id = 0;
        memcpy(&stack_id, map_key(site), sizeof stack_id);
        STORE_ROW(session, call_site_row, .stack_id = stack_id, .api = site->api,
                  .function = site->function, .file = site->file, .line = site->line,
                  .module = site->module, .address = site->address);
    }
    free_sites(&sites);
}
