#include "analyzer/analysis/places/place_times.h"

struct place_key {
    int64_t kind, line;
    const char *name, *detail;
};

/* A line is one row, whatever functions it holds. */
static struct place_time *row_like(struct place_times *times, const struct place_time *like) {
    const char *name = text_pool_add(&times->texts, like->name);
    const char *detail = text_pool_add(&times->texts, like->detail);
    struct place_key key = {like->kind, like->line, name, like->line == UNKNOWN ? detail : NULL};
    bool added = false;
    struct place_time *row =
        memory_check(map_put(&times->rows, &key, sizeof key, sizeof *row, &added));
    if (added)
        *row = (struct place_time){like->kind, name, detail, .line = like->line};
    return row;
}

void place_times_add(struct place_times *into, const struct place_time *row) {
    struct place_time *sum = row_like(into, row);
    sum->sessions += row->sessions;
    place_amounts_add(&sum->amounts, &row->amounts);
}

void place_times_merge(struct place_times *into, const struct place_times *from) {
    MAP_EACH (const struct place_time, row, &from->rows)
        place_times_add(into, row);
}

void place_times_clear(struct place_times *times) {
    map_clear(&times->rows);
    text_pool_clear(&times->texts);
}

static void add_to_caller(const struct site *site, enum idle_cause cause,
                          const struct place_amounts *amounts, void *by_caller) {
    (void)cause;
    if (amounts->operations || amounts->waits || amounts->idle_ns)
        place_amounts_add(memory_check(map_put(by_caller, &site->caller, sizeof site->caller,
                                               sizeof *amounts, NULL)),
                          amounts);
}

static void add_place(struct place_times *times, struct place_time place,
                      const struct place_amounts *amounts) {
    place.line = place.name && place.line > 0 ? place.line : UNKNOWN;
    struct place_time *row = row_like(times, &place);
    row->sessions = 1;
    place_amounts_add(&row->amounts, amounts);
}

struct place_times place_times_measure(struct analysis *analysis) {
    static const struct caller NOWHERE = {.line = UNKNOWN};
    struct map by_caller = {0};
    site_times_visit_work(analysis, add_to_caller, &by_caller);
    site_times_visit_idle(analysis, NULL, add_to_caller, &by_caller);
    struct place_times times = {0};
    MAP_EACH (const struct place_amounts, amounts, &by_caller) {
        const struct caller *c = *(const struct caller *const *)map_key(amounts);
        c = c ? c : &NOWHERE;
        add_place(&times, (struct place_time){PLACE_OF_LINE, c->file, c->function, .line = c->line},
                  amounts);
        if (c->package_file)
            add_place(&times,
                      (struct place_time){PLACE_OF_PACKAGE_LINE, c->package_file,
                                          c->package_function, .line = c->package_line},
                      amounts);
        if (amounts->operations || amounts->waits)
            add_place(&times,
                      (struct place_time){PLACE_OF_OPERATOR, c->operator_name,
                                          c->operator_name ? c->shapes : NULL, .line = UNKNOWN},
                      amounts);
    }
    map_clear(&by_caller);
    return times;
}
