#include "analyzer/trace/load.h"

#include "analyzer/text/abbreviations.h"
#include "analyzer/trace/checked.h"
#include "analyzer/trace/interleaved.h"
#include "analyzer/trace/load.sql.h"
#include "analyzer/trace/sort.h"
#include "schema/store.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const char *text_at(struct trace *trace, sqlite3_stmt *row, int column) {
    return text_pool_add(&trace->index->texts, column_text(row, column));
}

static void load_session(struct trace *trace) {
    struct trace_info *info = &trace->info;
    const char **texts[] = {&info->id, &info->source, &info->command, &info->host};
    int64_t *numbers[] = {&info->pid,
                          &info->rank,
                          &info->world_size,
                          &info->origin_ns,
                          &info->epoch_offset_ns,
                          &info->complete_ns,
                          &info->clean_exit,
                          &info->operations_seen,
                          &info->operations_timed,
                          &info->operations_dropped,
                          &info->recorder_cost_ns,
                          &info->recorder_cpu_ns,
                          &trace->lifetime.start_ns,
                          &trace->lifetime.end_ns};
    sqlite3_stmt *row = session_query(trace->session, SQL_LOAD_SESSION, NO_VALUES);
    while (session_step(trace->session, row)) {
        int column = 0;
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            *texts[i] = text_at(trace, row, column++);
        timing_mode_parse(column_text(row, column++), &info->timing);
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            *numbers[i] = column_integer(row, column++);
        trace->has_rollups = column_integer(row, column);
        trace->has_failed_calls = column_integer(row, column + 1);
        info->has_event_brackets = column_integer(row, column + 2);
    }
    if (!info->id || !info->source)
        session_fail(trace->session, "the file is damaged (it describes no session)");
    info->is_recorded = info->source && strcmp(info->source, "recorded") == 0;

    info->complete_ns = checked_moment(trace, info->complete_ns);
    trace->lifetime.start_ns = checked_moment(trace, trace->lifetime.start_ns);
    trace->lifetime.end_ns = checked_moment(trace, trace->lifetime.end_ns);
}

static struct device *device_numbered(struct trace *trace, int64_t number) {
    for (size_t i = trace->devices.count; i-- > 0;)
        if (trace->devices.items[i]->number == number)
            return trace->devices.items[i];
    struct device *device = memory_zeroed(1, sizeof *device);
    *device = (struct device){trace->devices.count, number, NULL,
                              store_get_device(trace->session, number)};
    ARRAY_PUSH(trace->devices, device);
    return device;
}

static void load_devices(struct trace *trace) {
    sqlite3_stmt *row = session_query(trace->session, SQL_LOAD_DEVICES, NO_VALUES);
    while (session_step(trace->session, row))
        device_numbered(trace, column_integer(row, 0))->name = text_at(trace, row, 1);
}

static void remember(struct map *ids, int64_t id, const void *item) {
    *(const void **)memory_check(map_put(ids, &id, sizeof id, sizeof item, NULL)) = item;
}

static void load_names(struct trace *trace) {
    sqlite3_stmt *row = session_query(trace->session, SQL_LOAD_NAMES, NO_VALUES);
    while (session_step(trace->session, row))
        remember(&trace->index->names, column_integer(row, 0), text_at(trace, row, 1));
}

/* The group with this key. A new one starts with this activity, and its index is the last. */
static struct activity_group *group_of(struct map *groups, const void *key, size_t key_size,
                                       const struct activity *activity) {
    struct activity_group **place =
        memory_check(map_put(groups, key, key_size, sizeof *place, NULL));
    if (!*place) {
        *place = memory_zeroed(1, sizeof **place);
        **place = (struct activity_group){map_count(groups) - 1, activity};
    }
    return *place;
}

static void assign_groups(struct trace *trace) {
    struct map names = {0}, shapes = {0};
    ARRAY_EACH (item, trace->activities) {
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
    MAP_EACH (struct activity_group *, group, &names)
        ARRAY_PUSH(trace->names, *group);
    MAP_EACH (struct activity_group *, group, &shapes)
        ARRAY_PUSH(trace->shapes, *group);
    map_clear(&names);
    map_clear(&shapes);
}

/* From nine columns: the grid, the block, registers, and static and dynamic shared bytes. */
static struct launch_shape column_launch_shape(sqlite3_stmt *row, int column) {
    struct launch_shape shape = {0};
    for (int axis = 0; axis < 3; axis++) {
        shape.grid[axis] = column_integer(row, column + axis);
        shape.block[axis] = column_integer(row, column + 3 + axis);
    }
    shape.registers = column_integer(row, column + 6);
    shape.static_shared_bytes = column_integer(row, column + 7);
    shape.dynamic_shared_bytes = column_integer(row, column + 8);
    return shape;
}

static void load_activities(struct trace *trace) {
    sqlite3_stmt *row = session_query(trace->session, SQL_LOAD_ACTIVITIES, NO_VALUES);
    while (session_step(trace->session, row)) {
        int64_t kind = column_integer(row, 1);
        const char *name = text_at(trace, row, 4);
        if (!name || kind < OPERATION_KERNEL || kind > OPERATION_GRAPH) {
            session_fail(trace->session, "the file is damaged (an activity has no name or kind)");
            return;
        }
        struct activity *activity = memory_zeroed(1, sizeof *activity);
        *activity = (struct activity){
            .id = column_integer(row, 0),
            .kind = (enum operation_kind)kind,
            .device = device_numbered(trace, column_integer(row, 2)),
            .graph_id = column_integer(row, 3),
            .name = name,
            .api = text_at(trace, row, 5),
            .direction = text_at(trace, row, 6),
            .source_memory = text_at(trace, row, 7),
            .target_memory = text_at(trace, row, 8),
            .occupancy = column_real(row, 9),
            .shape = column_launch_shape(row, 10),
            .is_communication =
                kind == OPERATION_KERNEL && (strstr(name, "nccl") || strstr(name, "rcclGeneric")),
        };
        for (int axis = 0; axis < 3; axis++)
            activity->shape.cluster[axis] = MAX(column_integer(row, 19 + axis), 0);
        activity->shape.resident_clusters = MAX(column_integer(row, 22), 0);
        ARRAY_PUSH(trace->activities, activity);
        remember(&trace->index->activities, activity->id, activity);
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

/* Drops an outermost numbered step, such as "ProfilerStep#N": it encloses everything, so it does
 * not help to locate a call. */
static const char *without_step(struct trace *trace, const char *label, const char *folded) {
    size_t length = strcspn(folded, "/");
    const char *step = strcasestr(folded, "step");
    if (!step || step >= folded + length || folded[length - 1] != 'N')
        return label;
    return folded[length] ? text_pool_add(&trace->index->texts, strchr(label, '/') + 1) : NULL;
}

static const struct range_family *family_of(struct trace *trace, struct map *families,
                                            const char *path) {
    char *label = without_numbers(path);
    struct range_family **place =
        memory_check(map_put(families, label, strlen(label), sizeof *place, NULL));
    if (*place) {
        (*place)->label = text_pool_add(&trace->index->texts, label);
    } else {
        *place = memory_zeroed(1, sizeof **place);
        **place = (struct range_family){trace->range_families.count, path, NULL};
        ARRAY_PUSH(trace->range_families, *place);
    }
    (*place)->brief = without_step(trace, (*place)->label, label);
    free(label);
    return *place;
}

static void load_ranges(struct trace *trace) {
    struct map paths = {0}, families = {0};
    sqlite3_stmt *row = session_query(trace->session, SQL_LOAD_RANGE_PATHS, NO_VALUES);
    while (session_step(trace->session, row)) {
        const char *name = text_at(trace, row, 1), *path = text_at(trace, row, 2);
        if (!name || !path)
            continue;
        struct range **place =
            memory_check(map_put(&paths, path, strlen(path), sizeof *place, NULL));
        if (!*place) {
            *place = memory_zeroed(1, sizeof **place);
            **place = (struct range){trace->ranges.count, name, path, NULL,
                                     family_of(trace, &families, path)};
            ARRAY_PUSH(trace->ranges, *place);
        }
        remember(&trace->index->ranges, column_integer(row, 0), *place);
    }
    ARRAY_EACH (range, trace->ranges) {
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
    const char *binary = column_text(row, 5);
    int64_t line = column_integer(row, 4), address = column_integer(row, 6);
    bool is_plain = !function || (strlen(function) <= ABBREVIATION_WIDTH && !strchr(function, '('));
    char *brief = is_plain ? memory_copy_text(function) : abbreviate(function), *text = NULL;
    if (file && line > 0 && brief)
        text = memory_format("%s:%" PRId64 " (%s)", basename(file), line, brief);
    else if (file && line > 0)
        text = memory_format("%s:%" PRId64, basename(file), line);
    else if (brief)
        text = memory_copy_text(brief);
    else if (binary && address != UNKNOWN)
        text = memory_format("%s+0x%" PRIx64, basename(binary), address);
    free(brief);
    return text;
}

static void load_call_sites(struct trace *trace) {
    sqlite3_stmt *row = session_query(trace->session, SQL_LOAD_CALL_SITES, NO_VALUES);
    while (session_step(trace->session, row)) {
        int64_t id = column_integer(row, 0);
        char *location = describe_caller(row);
        struct caller *site =
            memory_check(map_put(&trace->index->callers, &id, sizeof id, sizeof *site, NULL));
        *site =
            (struct caller){text_at(trace, row, 1), text_pool_add(&trace->index->texts, location),
                            location && (column_text(row, 2) || column_text(row, 3))};
        free(location);
    }
}

#define STALL_NS NS_PER_MS

enum { OPERATION_EXCLUDED = 1 << 30, STORED_FLAGS = (1 << 24) - 1, RECENT_SITES = 1024 };

/* What tells sites apart. For a host call, the first field is the id of the API's name. */
struct site_key {
    int64_t activity_or_api_id, stack_id, range_id, thread, stream, arguments_id;
    int64_t call_kind; /* UNKNOWN for an operation. */
};

struct loader {
    struct trace *trace;
    bool excluded; /* Now reading rows that fail the filter, to know when the GPU was busy. */
    struct map sites;
    struct site **recent[RECENT_SITES]; /* A direct-mapped cache in front of `sites`. */
    struct intervals active;            /* The host's calls, with gaps too short to be stalls. */
    struct interval extent;
    int64_t total_ns, total_call_ns, total_bytes;
};

static int64_t integer_of(sqlite3_value *value) {
    int64_t integer = sqlite3_value_int64(value);
    return integer == 0 && sqlite3_value_type(value) == SQLITE_NULL ? UNKNOWN : integer;
}

static struct site *new_site(struct trace *trace, const struct site_key *key) {
    struct site *site = memory_zeroed(1, sizeof *site);
    *site = (struct site){.index = trace->sites.count,
                          .caller = trace_caller(trace, key->stack_id),
                          .range = trace_range(trace, key->range_id),
                          .thread = key->thread,
                          .stream = key->stream,
                          .arguments_id = key->arguments_id};
    if (key->call_kind == UNKNOWN) {
        site->activity = trace_activity(trace, key->activity_or_api_id);
        site->api = site->activity ? site->activity->api : NULL;
    } else {
        site->call_kind = (enum call_kind)key->call_kind;
        const char *name = trace_name(trace, key->activity_or_api_id);
        site->api = name ? name : "an unnamed call";
    }
    if (site->caller && site->caller->api)
        site->api = site->caller->api;
    ARRAY_PUSH(trace->sites, site);
    return site;
}

static const struct site *site_of(struct loader *loader, const struct site_key *key) {
    uint64_t mix = (uint64_t)key->activity_or_api_id + 37 * (uint64_t)key->stack_id +
                   101 * (uint64_t)key->range_id + 11 * (uint64_t)key->thread;
    struct site ***recent = &loader->recent[mix % RECENT_SITES];
    if (!*recent || memcmp(map_key(*recent), key, sizeof *key) != 0) {
        *recent = memory_check(map_put(&loader->sites, key, sizeof *key, sizeof **recent, NULL));
        if (!**recent)
            **recent = new_site(loader->trace, key);
    }
    return **recent;
}

static void extend(struct loader *loader, int64_t start_ns, int64_t end_ns) {
    loader->extent.start_ns = MIN(loader->extent.start_ns, start_ns);
    loader->extent.end_ns = MAX(loader->extent.end_ns, checked_moment(loader->trace, end_ns));
}

static void note_operation_call(struct loader *loader, const struct operation *operation) {
    struct host_activity *host = &loader->trace->host_activity;
    extend(loader, operation->call_ns, operation->return_ns);
    intervals_add(&loader->active, operation->call_ns, operation->return_ns);
    if (operation->site->activity->kind == OPERATION_COPY)
        intervals_add(&host->blocked, operation->call_ns, operation->return_ns);
    if (operation_was_awaited(operation))
        intervals_add(&host->waiting, operation->call_ns, operation->return_ns);
}

/* An SQL aggregate that is called with each row of `operations`. Taking rows as arguments costs
 * half as much as stepping a statement to each. */
static void take_operation(sqlite3_context *context, int count, sqlite3_value **values) {
    struct loader *loader = sqlite3_user_data(context);
    struct trace *trace = loader->trace;
    int64_t n[13] = {0};
    for (int i = 0; i < count; i++)
        n[i] = integer_of(values[i]);
    int64_t call_duration_ns = checked_amount(trace, n[7], &loader->total_call_ns);
    struct operation op = {
        .site = site_of(loader, &(struct site_key){n[0], n[1], n[2], n[3], n[4], n[5], UNKNOWN}),
        .call_ns = checked_moment(trace, n[6]),
        .start_ns = checked_moment(trace, n[8]),
        .duration_ns = checked_amount(trace, n[9], &loader->total_ns),
        .bytes = checked_amount(trace, n[10], &loader->total_bytes),
        .flags = (int32_t)(n[11] & STORED_FLAGS) | (loader->excluded ? OPERATION_EXCLUDED : 0),
        .result = (int32_t)n[12],
    };
    if (!op.site->activity) {
        session_fail(trace->session, "the file is damaged (an operation has no activity)");
        return;
    }
    op.return_ns = op.call_ns + MAX(op.call_ns == UNKNOWN ? 0 : call_duration_ns, 0);
    if (op.start_ns != UNKNOWN && op.duration_ns != UNKNOWN && !(op.flags & OPERATION_REFUSED)) {
        op.end_ns = op.start_ns + op.duration_ns;
        extend(loader, op.start_ns, op.end_ns);
        if (op.flags & OPERATION_IDLE_STREAM && !(op.flags & OPERATION_BLOCKING) &&
            !operation_was_awaited(&op))
            op.start_ns = MIN(MAX(op.start_ns, op.return_ns), op.end_ns);
        trace->longest_trim_ns =
            MAX(trace->longest_trim_ns, op.duration_ns - (op.end_ns - op.start_ns));
        ARRAY_PUSH(trace->operations, op);
    } else if (!loader->excluded) {
        op.start_ns = op.end_ns = op.call_ns;
        op.duration_ns = UNKNOWN;
        ARRAY_PUSH(trace->untimed, op);
    }
    if (op.call_ns != UNKNOWN)
        note_operation_call(loader, &op);
}

static void take_call(sqlite3_context *context, int count, sqlite3_value **values) {
    struct loader *loader = sqlite3_user_data(context);
    struct trace *trace = loader->trace;
    int64_t n[8] = {0};
    for (int i = 0; i < count; i++)
        n[i] = integer_of(values[i]);
    int64_t start_ns = checked_moment(trace, n[5]);
    int64_t duration_ns = checked_amount(trace, n[6], &loader->total_call_ns);
    trace->has_failed_calls |= n[7] != 0;
    if (start_ns == UNKNOWN || duration_ns == UNKNOWN || n[4] < CALL_SYNC || n[4] > CALL_FREE)
        return;
    struct host_call call = {
        start_ns, start_ns + duration_ns,
        site_of(loader, &(struct site_key){n[0], n[1], n[2], n[3], UNKNOWN, UNKNOWN, n[4]})};
    struct host_activity *host = &trace->host_activity;
    extend(loader, call.start_ns, call.end_ns);
    intervals_add(&loader->active, call.start_ns, call.end_ns);
    if (n[4] != CALL_SYNC || loader->excluded)
        intervals_add(n[4] == CALL_SYNC ? &host->waiting : &host->allocating, start_ns,
                      call.end_ns);
    if (!loader->excluded)
        ARRAY_PUSH(trace->calls, call);
}

static void give_nothing(sqlite3_context *context) {
    sqlite3_result_null(context);
}

static void scan(struct loader *loader) {
    struct session *session = loader->trace->session;
    sqlite3 *database = session_database(session);
    int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;
    sqlite3_create_function(database, "take_operation", 13, flags, loader, NULL, take_operation,
                            give_nothing);
    sqlite3_create_function(database, "take_call", 8, flags, loader, NULL, take_call, give_nothing);
    session_run(session, SQL_LOAD_OPERATIONS, NO_VALUES);
    session_run(session, SQL_LOAD_CALLS, NO_VALUES);
    if (filter_narrows(loader->trace->filter)) {
        loader->excluded = true;
        session_run(session, SQL_LOAD_EXCLUDED_OPERATIONS, NO_VALUES);
        session_run(session, SQL_LOAD_EXCLUDED_CALLS, NO_VALUES);
    }
}

static void set_lifetime(struct trace *trace, struct interval extent) {
    struct interval *life = &trace->lifetime;
    if (life->start_ns == UNKNOWN)
        life->start_ns = extent.start_ns <= extent.end_ns ? extent.start_ns : 0;
    trace->selection = filter_interval(trace->filter, life->start_ns);
    life->start_ns = MIN(life->start_ns, extent.start_ns);
    life->end_ns = MAX(MAX(life->end_ns, extent.end_ns), life->start_ns);
    struct interval *part = &trace->selection;
    part->start_ns = MIN(MAX(part->start_ns, life->start_ns), life->end_ns);
    part->end_ns = MAX(MIN(part->end_ns, life->end_ns), part->start_ns);
    ARRAY_EACH (operation, trace->untimed)
        if (operation->call_ns == UNKNOWN)
            operation->start_ns = operation->end_ns = part->start_ns;
}

static void finish_host_activity(struct trace *trace, struct intervals *active) {
    struct host_activity *host = &trace->host_activity;
    intervals_add(active, trace->lifetime.start_ns, trace->lifetime.start_ns);
    intervals_merge(active);
    for (size_t i = 1; i < active->list.count; i++)
        ARRAY_PUSH(host->stalled.list, (struct interval){active->list.items[i - 1].end_ns,
                                                         active->list.items[i].start_ns});
    intervals_merge(&host->allocating);
    ARRAY_EACH (call, host->allocating.list)
        intervals_add(&host->blocked, call->start_ns, call->end_ns);
    intervals_merge(&host->blocked);
    intervals_merge(&host->waiting);
}

/* Drops the operations that fail the filter. Flags each one that follows excluded or untimed work
 * on its device, so that the gap before it is not taken for idle time. */
static void mark_unseen_operations(struct trace *trace) {
    struct state {
        int64_t shown_until_ns, excluded_until_ns;
        bool after_untimed, after_pending;
    } *states = memory_zeroed(trace->devices.count, sizeof *states);
    for (size_t i = 0; i < trace->devices.count; i++)
        states[i].shown_until_ns = states[i].excluded_until_ns = INT64_MIN;
    size_t kept = 0, next_untimed = 0;
    ARRAY_EACH (op, trace->operations) {
        for (; next_untimed < trace->untimed.count; next_untimed++) {
            const struct operation *untimed = &trace->untimed.items[next_untimed];
            if (untimed->start_ns > op->start_ns)
                break;
            struct state *state = &states[untimed->site->activity->device->index];
            state->after_untimed |= !(untimed->flags & OPERATION_REFUSED);
            state->after_pending |= (untimed->flags & OPERATION_PENDING) != 0;
        }
        struct state *state = &states[op->site->activity->device->index];
        if (op->flags & OPERATION_EXCLUDED) {
            state->excluded_until_ns = MAX(state->excluded_until_ns, op->end_ns);
            continue;
        }
        if (state->excluded_until_ns > state->shown_until_ns)
            op->flags |= OPERATION_AFTER_EXCLUDED;
        if (state->after_untimed || state->after_pending)
            op->flags |= OPERATION_AFTER_UNTIMED;
        state->after_untimed = false;
        state->shown_until_ns = MAX(state->shown_until_ns, op->end_ns);
        trace->operations.items[kept++] = *op;
    }
    trace->operations.count = kept;
    free(states);
}

static void load_windows(struct trace *trace) {
    sqlite3_stmt *row = session_query(trace->session, SQL_LOAD_WINDOWS, NO_VALUES);
    while (session_step(trace->session, row)) {
        int64_t start_ns = checked_moment(trace, column_integer(row, 0));
        int64_t end_ns = checked_moment(trace, column_integer(row, 1));
        if (start_ns != UNKNOWN && end_ns >= start_ns)
            intervals_add(&trace->windows, start_ns, end_ns);
    }
    intervals_merge(&trace->windows);
    const struct intervals *windows = &trace->windows;
    size_t hint = 0;
    for (size_t i = 0; windows->list.count && i < trace->operations.count; i++) {
        struct operation *op = &trace->operations.items[i];
        if (op->call_ns == UNKNOWN)
            continue;
        size_t at = intervals_seek(windows, &hint, op->call_ns);
        if (at == windows->list.count || windows->list.items[at].start_ns > op->call_ns)
            op->flags |= OPERATION_SPOT_CHECK;
        trace->has_spot_checks |= (op->flags & OPERATION_SPOT_CHECK) != 0;
    }
}

static void load_operations_and_calls(struct trace *trace) {
    struct loader loader = {
        .trace = trace, .active = {.slack_ns = STALL_NS - 1}, .extent = {INT64_MAX, INT64_MIN}};

    scan(&loader);
    map_clear(&loader.sites);
    set_lifetime(trace, loader.extent);
    finish_host_activity(trace, &loader.active);
    ARRAY_FREE(loader.active.list);
    SORT_BY_KEY(trace->operations);
    SORT_BY_KEY(trace->untimed);
    SORT_BY_KEY(trace->calls);
    interleaved_divide(trace);
    if (loader.excluded || trace->untimed.count)
        mark_unseen_operations(trace);
    load_windows(trace);
    interleaved_cut_spot_checks(trace);
}

void load_trace(struct trace *trace) {
    load_session(trace);
    load_devices(trace);
    load_names(trace);
    load_activities(trace);
    assign_groups(trace);
    load_ranges(trace);
    load_call_sites(trace);
    struct error ignored;
    if (trace_check(trace, &ignored))
        load_operations_and_calls(trace);
}
