/* The half of metrics.h that knows no session. */
#include "analyzer/analysis/metrics.h"

#include <string.h>

struct metric *metrics_row(struct metrics *metrics, const char *kind, const char *name) {
    char *key = memory_format("%s %s", kind, name);
    bool added = false;
    struct metric *row =
        memory_check(map_put(&metrics->rows, key, strlen(key), sizeof *row, &added));
    if (added)
        *row = (struct metric){.kind = kind,
                               .name = (char *)map_key(row) + strlen(kind) + 1,
                               .last_unix_ns = UNKNOWN,
                               .live_bytes = UNKNOWN,
                               .peak_bytes = UNKNOWN};
    free(key);
    return row;
}

static void merge_custom(struct map *into, const struct custom_metric *from) {
    const char *name = map_key(from);
    bool added = false;
    struct custom_metric *custom =
        memory_check(map_put(into, name, strlen(name), sizeof *custom, &added));
    custom->sum += from->sum;
    custom->count += from->count;
    if (added) {
        custom->text = memory_copy_text(from->text);
    } else if (custom->text && (!from->text || strcmp(custom->text, from->text) != 0)) {
        free(custom->text);
        custom->text = NULL;
    }
}

static void merge_row(struct metric *into, const struct metric *from) {
    if (from->tally.failures &&
        (!into->tally.failures || from->tally.first_error < into->tally.first_error)) {
        free(into->error_message);
        into->error_message = memory_copy_text(from->error_message);
    }
    tally_merge(&into->tally, &from->tally);
    into->wall_ns += from->wall_ns;
    into->kernel_ns += from->kernel_ns;
    into->transfer_ns += from->transfer_ns;
    into->range_count += from->range_count;
    into->range_ns += from->range_ns;
    into->last_unix_ns = MAX(into->last_unix_ns, from->last_unix_ns);
    into->live_bytes = MAX(into->live_bytes, from->live_bytes);
    into->peak_bytes = MAX(into->peak_bytes, from->peak_bytes);
    MAP_EACH (const struct custom_metric, custom, &from->custom)
        merge_custom(&into->custom, custom);
}

void metrics_merge(struct metrics *into, const struct metrics *from) {
    MAP_EACH (const struct metric, row, &from->rows)
        merge_row(metrics_row(into, row->kind, row->name), row);
}

void metrics_clear(struct metrics *metrics) {
    MAP_EACH (struct metric, row, &metrics->rows) {
        tally_clear(&row->tally);
        free(row->error_message);
        MAP_EACH (struct custom_metric, custom, &row->custom)
            free(custom->text);
        map_clear(&row->custom);
    }
    map_clear(&metrics->rows);
}
