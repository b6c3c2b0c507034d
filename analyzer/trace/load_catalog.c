#include "analyzer/trace/load.h"

#include "analyzer/analysis/shape_columns.h"
#include "analyzer/trace/load.sql.h"
#include "schema/store.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static int64_t refuse_number(struct analysis *analysis) {
    session_fail(analysis->session, "the file is damaged (it holds an impossible time or size)");
    return 0;
}

int64_t load_moment(struct analysis *analysis, int64_t moment_ns) {
    bool sound = moment_ns == UNKNOWN || llabs(moment_ns) < LARGEST_NUMBER;
    return sound ? moment_ns : refuse_number(analysis);
}

int64_t load_amount(struct analysis *analysis, int64_t amount, int64_t *total) {
    if (amount == UNKNOWN)
        return UNKNOWN;
    if (amount < 0 || amount >= LARGEST_NUMBER - *total)
        return refuse_number(analysis);
    *total += amount;
    return amount;
}

static const char *text_at(struct analysis *analysis, sqlite3_stmt *row, int column) {
    return analysis_intern(analysis, column_text(row, column));
}

const char *load_name(struct analysis *analysis, int64_t id) {
    const char *name = NULL;
    sqlite3_stmt *row = session_query(analysis->session, SQL_LOAD_NAME, VALUES(value_integer(id)));
    while (session_step(analysis->session, row))
        name = text_at(analysis, row, 0);
    return name;
}

const struct range *load_range(struct analysis *analysis, sqlite3_stmt *row, int64_t *total_ns,
                               struct interval *open) {
    int64_t start_ns = load_moment(analysis, column_integer(row, 1));
    int64_t duration_ns = load_amount(analysis, column_integer(row, 2), total_ns);
    if (start_ns == UNKNOWN || duration_ns == UNKNOWN)
        return NULL;
    *open = (struct interval){start_ns, start_ns + duration_ns};
    return analysis_range(analysis, column_integer(row, 0));
}

static void load_session(struct analysis *a) {
    const char **texts[] = {&a->id, &a->source, &a->command, &a->host};
    int64_t *numbers[] = {&a->pid,
                          &a->rank,
                          &a->world_size,
                          &a->origin_ns,
                          &a->epoch_offset_ns,
                          &a->complete_ns,
                          &a->clean_exit,
                          &a->operations_seen,
                          &a->operations_timed,
                          &a->operations_dropped,
                          &a->recorder_cost_ns,
                          &a->recorder_cpu_ns,
                          &a->lifetime.start_ns,
                          &a->lifetime.end_ns};
    sqlite3_stmt *row = session_query(a->session, SQL_LOAD_SESSION, NO_VALUES);
    while (session_step(a->session, row)) {
        int column = 0;
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            *texts[i] = text_at(a, row, column++);
        timing_mode_parse(column_text(row, column++), &a->timing);
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            *numbers[i] = column_integer(row, column++);
        a->has_rollups = column_integer(row, column);
        a->has_failed_calls = column_integer(row, column + 1);
    }
    if (!a->id || !a->source)
        session_fail(a->session, "the file is damaged (it describes no session)");
    a->is_recorded = a->source && strcmp(a->source, "recorded") == 0;
    a->complete_ns = load_moment(a, a->complete_ns);
    a->lifetime.start_ns = load_moment(a, a->lifetime.start_ns);
    a->lifetime.end_ns = load_moment(a, a->lifetime.end_ns);
}

static struct device *device_numbered(struct analysis *analysis, int64_t number) {
    for (size_t i = analysis->devices.count; i-- > 0;)
        if (analysis->devices.items[i]->number == number)
            return analysis->devices.items[i];
    struct device *device = memory_zeroed(1, sizeof *device);
    *device = (struct device){analysis->devices.count, number, NULL,
                              store_get_device(analysis->session, number)};
    ARRAY_PUSH(analysis->devices, device);
    return device;
}

static void load_devices(struct analysis *analysis) {
    sqlite3_stmt *row = session_query(analysis->session, SQL_LOAD_DEVICES, NO_VALUES);
    while (session_step(analysis->session, row))
        device_numbered(analysis, column_integer(row, 0))->name = text_at(analysis, row, 1);
}

static void remember(struct map *ids, int64_t id, const void *item) {
    *(const void **)memory_check(map_put(ids, &id, sizeof id, sizeof item, NULL)) = item;
}

/* The group with this key. A new one starts with this activity, and its index is the last. */
static struct group *group_of(struct map *groups, const void *key, size_t key_size,
                              const struct activity *activity) {
    struct group **place = memory_check(map_put(groups, key, key_size, sizeof *place, NULL));
    if (!*place) {
        *place = memory_zeroed(1, sizeof **place);
        **place = (struct group){map_count(groups) - 1, activity};
    }
    return *place;
}

static void assign_groups(struct analysis *analysis) {
    struct map names = {0}, shapes = {0};
    ARRAY_EACH (item, analysis->activities) {
        struct activity *a = *item;
        const struct {
            const void *name, *kind, *device, *source, *target;
            int64_t graph_id;
            struct launch_shape shape;
        } key = {a->name,          operation_kind_name(a->kind),
                 a->device,        a->source_memory,
                 a->target_memory, a->graph_id,
                 a->shape};
        a->by_name = group_of(&names, &key, 2 * sizeof(void *), a);
        a->by_shape = group_of(&shapes, &key, sizeof key, a);
    }
    MAP_EACH (struct group *, group, &names) {
        ARRAY_PUSH(analysis->names, *group);
        abbreviations_add(&analysis->abbreviations, (*group)->activity->name);
    }
    MAP_EACH (struct group *, group, &shapes)
        ARRAY_PUSH(analysis->shapes, *group);
    map_clear(&names);
    map_clear(&shapes);
}

static void load_activities(struct analysis *analysis) {
    sqlite3_stmt *row = session_query(analysis->session, SQL_LOAD_ACTIVITIES, NO_VALUES);
    while (session_step(analysis->session, row)) {
        int64_t kind = column_integer(row, 1);
        const char *name = text_at(analysis, row, 4);
        if (!name || kind < OPERATION_KERNEL || kind > OPERATION_GRAPH) {
            session_fail(analysis->session,
                         "the file is damaged (an activity has no name or kind)");
            return;
        }
        struct activity *activity = memory_zeroed(1, sizeof *activity);
        *activity = (struct activity){
            .id = column_integer(row, 0),
            .kind = (enum operation_kind)kind,
            .device = device_numbered(analysis, column_integer(row, 2)),
            .graph_id = column_integer(row, 3),
            .name = name,
            .api = text_at(analysis, row, 5),
            .direction = text_at(analysis, row, 6),
            .source_memory = text_at(analysis, row, 7),
            .target_memory = text_at(analysis, row, 8),
            .occupancy = column_real(row, 9),
            .shape = column_launch_shape(row, 10),
            .is_communication =
                kind == OPERATION_KERNEL && (strstr(name, "nccl") || strstr(name, "rcclGeneric")),
        };
        for (int axis = 0; axis < 3; axis++)
            activity->shape.cluster[axis] = MAX(column_integer(row, 19 + axis), 0);
        activity->shape.resident_clusters = MAX(column_integer(row, 22), 0);
        ARRAY_PUSH(analysis->activities, activity);
        remember(&analysis->activity_ids, activity->id, activity);
    }
}

/* Puts N for each number that is not part of a word: "conv2d #12" becomes "conv2d #N". */
static char *without_numbers(const char *path) {
    char *label = memory_copy_text(path), *end = label;
    for (const char *at = path; *at;) {
        bool in_word = at > path && isalnum((unsigned char)at[-1]);
        size_t digits = in_word ? 0 : strspn(at, "0123456789");
        if (digits && !isalpha((unsigned char)at[digits])) {
            *end++ = 'N';
            at += digits;
        } else {
            *end++ = *at++;
        }
    }
    *end = '\0';
    return label;
}

/* A numbered step, such as "ProfilerStep#N", encloses everything and so locates nothing. */
static const char *without_step(struct analysis *analysis, const char *label, const char *folded) {
    size_t length = strcspn(folded, "/");
    const char *step = strcasestr(folded, "step");
    if (!step || step >= folded + length || folded[length - 1] != 'N')
        return label;
    return folded[length] ? analysis_intern(analysis, strchr(label, '/') + 1) : NULL;
}

static const struct range_family *family_of(struct analysis *analysis, struct map *families,
                                            const char *path) {
    char *label = without_numbers(path);
    struct range_family **place =
        memory_check(map_put(families, label, strlen(label), sizeof *place, NULL));
    if (*place) {
        (*place)->label = analysis_intern(analysis, label);
    } else {
        *place = memory_zeroed(1, sizeof **place);
        **place = (struct range_family){analysis->range_families.count, path, NULL};
        ARRAY_PUSH(analysis->range_families, *place);
    }
    (*place)->brief = without_step(analysis, (*place)->label, label);
    free(label);
    return *place;
}

static void load_ranges(struct analysis *analysis) {
    struct map paths = {0}, families = {0};
    sqlite3_stmt *row = session_query(analysis->session, SQL_LOAD_RANGE_PATHS, NO_VALUES);
    while (session_step(analysis->session, row)) {
        const char *name = text_at(analysis, row, 1), *path = text_at(analysis, row, 2);
        if (!name || !path)
            continue;
        struct range **place =
            memory_check(map_put(&paths, path, strlen(path), sizeof *place, NULL));
        if (!*place) {
            *place = memory_zeroed(1, sizeof **place);
            **place = (struct range){analysis->ranges.count, name, path, NULL,
                                     family_of(analysis, &families, path)};
            ARRAY_PUSH(analysis->ranges, *place);
        }
        remember(&analysis->range_ids, column_integer(row, 0), *place);
    }
    ARRAY_EACH (range, analysis->ranges) {
        size_t length = strlen((*range)->path), own = strlen((*range)->name) + 1;
        struct range **parent =
            length >= own ? map_get(&paths, (*range)->path, length - own) : NULL;
        (*range)->parent = parent ? *parent : NULL;
    }
    map_clear(&paths);
    map_clear(&families);
}

static char *describe_caller(sqlite3_stmt *row) {
    const char *function = column_text(row, 2), *file = column_text(row, 3);
    const char *module = column_text(row, 5);
    int64_t line = column_integer(row, 4), address = column_integer(row, 6);
    bool is_plain = !function || (strlen(function) <= ABBREVIATION_WIDTH && !strchr(function, '('));
    char *brief = is_plain ? memory_copy_text(function) : abbreviate(function), *text = NULL;
    if (file && line > 0 && brief)
        text = memory_format("%s:%" PRId64 " (%s)", basename(file), line, brief);
    else if (file && line > 0)
        text = memory_format("%s:%" PRId64, basename(file), line);
    else if (brief)
        text = memory_copy_text(brief);
    else if (module && address != UNKNOWN)
        text = memory_format("%s+0x%" PRIx64, basename(module), address);
    free(brief);
    return text;
}

static void load_call_sites(struct analysis *analysis) {
    sqlite3_stmt *row = session_query(analysis->session, SQL_LOAD_CALL_SITES, NO_VALUES);
    while (session_step(analysis->session, row)) {
        int64_t id = column_integer(row, 0);
        char *location = describe_caller(row);
        struct caller *site =
            memory_check(map_put(&analysis->callers, &id, sizeof id, sizeof *site, NULL));
        *site = (struct caller){text_at(analysis, row, 1), analysis_intern(analysis, location),
                                location && (column_text(row, 2) || column_text(row, 3))};
        free(location);
    }
}

void load_catalog(struct analysis *analysis) {
    load_session(analysis);
    load_devices(analysis);
    load_activities(analysis);
    assign_groups(analysis);
    load_ranges(analysis);
    load_call_sites(analysis);
}
