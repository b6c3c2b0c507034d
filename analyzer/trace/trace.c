#include "analyzer/trace/trace.h"

#include "analyzer/trace/load.h"

#include <string.h>

struct kept_part {
    const struct analysis_part *part;
    void *value;
};

static void sql_location(sqlite3_context *context, int count, sqlite3_value **values) {
    const struct analysis *analysis = sqlite3_user_data(context);
    const char *location =
        location_of(analysis_caller(analysis, sqlite3_value_int64(values[0])),
                    analysis_range(analysis, sqlite3_value_int64(values[count - 1])));
    sqlite3_result_text(context, location, -1, SQLITE_STATIC);
}

static void sql_is_sticky(sqlite3_context *context, int count, sqlite3_value **values) {
    sqlite3_result_int(context, result_is_sticky(sqlite3_value_int64(values[count - 1])));
}

struct analysis *analysis_open(struct session *session, const struct filter *filter,
                               struct error *error) {
    struct analysis *analysis = memory_zeroed(1, sizeof *analysis);
    analysis->session = session;
    analysis->filter = filter;
    sqlite3 *database = session_database(session);
    sqlite3_create_function(database, "location", 2, SQLITE_UTF8, analysis, sql_location, NULL,
                            NULL);
    sqlite3_create_function(database, "is_sticky", 1, SQLITE_UTF8, NULL, sql_is_sticky, NULL, NULL);
    load_catalog(analysis);
    load_timeline(analysis);
    if (analysis_check(analysis, error))
        return analysis;
    analysis_close(analysis);
    return NULL;
}

bool analysis_check(const struct analysis *analysis, struct error *error) {
    return session_check(analysis->session, error);
}

void analysis_close(struct analysis *analysis) {
    if (!analysis)
        return;
    MAP_EACH (struct kept_part, kept, &analysis->parts) {
        if (kept->part->release)
            kept->part->release(kept->value);
        free(kept->value);
    }
    ARRAY_FREE_WITH_ITEMS(analysis->devices);
    ARRAY_FREE_WITH_ITEMS(analysis->activities);
    ARRAY_FREE_WITH_ITEMS(analysis->names);
    ARRAY_FREE_WITH_ITEMS(analysis->shapes);
    ARRAY_FREE_WITH_ITEMS(analysis->ranges);
    ARRAY_FREE_WITH_ITEMS(analysis->range_families);
    ARRAY_FREE_WITH_ITEMS(analysis->sites);
    ARRAY_FREE(analysis->operations);
    ARRAY_FREE(analysis->untimed);
    ARRAY_FREE(analysis->calls);
    ARRAY_FREE(analysis->host_activity.allocating.list);
    ARRAY_FREE(analysis->host_activity.blocked.list);
    ARRAY_FREE(analysis->host_activity.stalled.list);
    ARRAY_FREE(analysis->host_activity.waiting.list);
    ARRAY_FREE(analysis->windows.list);
    abbreviations_clear(&analysis->abbreviations);
    map_clear(&analysis->texts);
    map_clear(&analysis->activity_ids);
    map_clear(&analysis->range_ids);
    map_clear(&analysis->callers);
    map_clear(&analysis->parts);
    session_close(analysis->session);
    free(analysis);
}

void *analysis_get(struct analysis *analysis, const struct analysis_part *part) {
    struct kept_part *kept =
        memory_check(map_put(&analysis->parts, &part, sizeof part, sizeof *kept, NULL));
    if (!kept->value) {
        *kept = (struct kept_part){part, memory_zeroed(1, part->size)};
        part->compute(analysis, kept->value);
    }
    return kept->value;
}

static const void *by_id(const struct map *map, int64_t id) {
    const void **place = map_get(map, &id, sizeof id);
    return place ? *place : NULL;
}

const struct activity *analysis_activity(const struct analysis *analysis, int64_t id) {
    return by_id(&analysis->activity_ids, id);
}

const struct range *analysis_range(const struct analysis *analysis, int64_t id) {
    return by_id(&analysis->range_ids, id);
}

const struct caller *analysis_caller(const struct analysis *analysis, int64_t stack_id) {
    return map_get(&analysis->callers, &stack_id, sizeof stack_id);
}

const char *analysis_intern(struct analysis *analysis, const char *text) {
    return text ? map_key(memory_check(map_put(&analysis->texts, text, strlen(text), 0, NULL)))
                : NULL;
}

int64_t moment_shifted(int64_t moment_ns, int64_t offset_ns) {
    int64_t sum = 0;
    bool unknown = moment_ns == UNKNOWN || offset_ns == UNKNOWN;
    return unknown || __builtin_add_overflow(moment_ns, offset_ns, &sum) ? UNKNOWN : sum;
}

int64_t analysis_view_ns(const struct analysis *analysis, int64_t moment_ns) {
    return moment_shifted(moment_ns, analysis->origin_ns);
}

int64_t analysis_unix_ns(const struct analysis *analysis, int64_t moment_ns) {
    return moment_shifted(analysis_view_ns(analysis, moment_ns), analysis->epoch_offset_ns);
}

const char *location_of(const struct caller *caller, const struct range *range) {
    if (range && !(caller && caller->has_function))
        return range->family->brief ? range->family->brief : range->family->label;
    return caller ? caller->location : NULL;
}

const char *activity_host_memory(const struct activity *activity) {
    static const char *const KINDS[] = {"pageable", "managed", "pinned"};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if ((activity->source_memory && strcmp(activity->source_memory, KINDS[i]) == 0) ||
            (activity->target_memory && strcmp(activity->target_memory, KINDS[i]) == 0))
            return KINDS[i];
    return NULL;
}

bool operation_was_awaited(const struct operation *operation) {
    return operation->flags & OPERATION_BLOCKING ||
           (operation->flags & OPERATION_PAGEABLE && operation->end_ns <= operation->return_ns);
}
