/* Turns a summary into bytes and back. */
#include "analyzer/job/summary.h"
#include "analyzer/report/session_tables.h"

#include <string.h>

/* Gives an empty array that is being read as many zeroed items as were written. */
#define ARCHIVE_LENGTH(archive, array)                                                             \
    do {                                                                                           \
        size_t length = archive_count(archive, (array).count);                                     \
        if ((archive)->is_reading) {                                                               \
            (array).items = memory_zeroed(length, sizeof *(array).items);                          \
            (array).count = (array).capacity = length;                                             \
        }                                                                                          \
    } while (0)

static void archive_identity(struct archive *archive, struct session_identity *identity) {
    ARCHIVE_PLAIN(archive, *identity);
#define IDENTITY_TEXT(field) archive_text(archive, &identity->field);
    EACH_IDENTITY_TEXT(IDENTITY_TEXT)
    archive->is_damaged |= !identity->id || !identity->program || !identity->subject;
}

static void archive_finding(struct archive *archive, struct report_finding *finding) {
    ARCHIVE_PLAIN(archive, *finding);
#define FINDING_TEXT(field) archive_text(archive, &finding->field);
    EACH_FINDING_TEXT(FINDING_TEXT)
    archive->is_damaged |= finding->rule >= RULES || finding->severity >= SEVERITIES;
    archive->is_damaged |= !finding->evidence || !finding->recommendation || !finding->headline ||
                           !finding->session_id;
}

static void archive_overview(struct archive *archive, struct table *overview) {
    if (archive->is_reading) {
        *overview = definition_empty_table(&TABLE_session_summary);
        overview->row_count = 1;
    }
    ARCHIVE_LENGTH(archive, overview->cells);
    archive->is_damaged |= overview->cells.count != overview->column_count;
    ARRAY_EACH (cell, overview->cells) {
        ARCHIVE_PLAIN(archive, cell->type);
        if (cell->type == SQLITE_TEXT)
            archive_text(archive, (char **)&cell->bytes);
        else if (cell->type == SQLITE_INTEGER || cell->type == SQLITE_FLOAT)
            ARCHIVE_PLAIN(archive, cell->integer);
        else
            cell->type = SQLITE_NULL;
        archive->is_damaged |= cell->type == SQLITE_TEXT && !cell->bytes;
    }
}

/* The distribution's other fields have been read, and its pointer with them. */
static void archive_histogram(struct archive *archive, struct distribution *distribution) {
    size_t size = 0;
    void *bytes =
        archive->is_reading ? NULL : memory_check(distribution_encode(distribution, &size));
    size = archive_count(archive, size);
    if (archive->is_reading) {
        bytes = memory_zeroed(size, 1);
        distribution->buckets = NULL;
        distribution->first_bucket = distribution->bucket_count = 0;
    }
    archive_bytes(archive, bytes, size);
    archive->is_damaged |= archive->is_reading && !distribution_decode(distribution, bytes, size);
    free(bytes);
}

static void archive_custom_metrics(struct archive *archive, struct map *custom) {
    const struct custom_metric *next = map_first(custom);
    for (size_t left = archive_count(archive, map_count(custom)); left; left--) {
        struct custom_metric metric = next ? *next : (struct custom_metric){0};
        char *name = next ? (char *)map_key(next) : NULL;
        next = map_next(next);
        ARCHIVE_PLAIN(archive, metric);
        archive_text(archive, &metric.text);
        archive_text(archive, &name);
        if (!archive->is_reading)
            continue;
        struct custom_metric *kept = memory_check(
            map_put(custom, name ? name : "", name ? strlen(name) : 0, sizeof *kept, NULL));
        free(kept->text);
        *kept = metric;
        free(name);
    }
}

static void archive_metrics(struct archive *archive, struct metrics *metrics) {
    static const char *const KINDS[] = {"kernel", "copy", "memset", "graph", "range", "wait"};
    struct metric *next = map_first(&metrics->rows);
    for (size_t left = archive_count(archive, map_count(&metrics->rows)); left; left--) {
        struct metric *row = next;
        const char *kind = row ? row->kind : NULL;
        char *name = row ? row->name : NULL;
        next = map_next(next);
        archive_choice(archive, &kind, KINDS, COUNT_OF(KINDS));
        archive_text(archive, &name);
        if (archive->is_reading) {
            size_t count = map_count(&metrics->rows);
            row = name ? metrics_row(metrics, kind, name) : NULL;
            free(name);
            archive->is_damaged |= map_count(&metrics->rows) == count;
        }
        if (!row || archive->is_damaged)
            return;
        struct metric before = *row;
        ARCHIVE_PLAIN(archive, *row);
        row->kind = before.kind;
        row->name = before.name;
        row->custom = before.custom;
        archive_text(archive, &row->error_message);
        archive_histogram(archive, &row->tally.timed);
        archive_custom_metrics(archive, &row->custom);
    }
}

void summary_detail_archive(struct archive *archive, struct summary_detail *detail) {
    workload_archive(archive, &detail->run);
    workload_archive(archive, &detail->step);
    ARCHIVE_LENGTH(archive, detail->collectives);
    archive_bytes(archive, detail->collectives.items,
                  detail->collectives.count * sizeof *detail->collectives.items);
}

void summary_archive(struct archive *archive, struct summary *summary) {
    archive_identity(archive, &summary->identity);
    summary_detail_archive(archive, &summary->detail);
    ARCHIVE_LENGTH(archive, summary->findings);
    ARRAY_EACH (finding, summary->findings)
        archive_finding(archive, finding);
    ARCHIVE_LENGTH(archive, summary->notes);
    ARRAY_EACH (note, summary->notes) {
        archive_text(archive, note);
        archive->is_damaged |= !*note;
    }
    archive_overview(archive, &summary->overview);
    archive_metrics(archive, &summary->metrics);
}
