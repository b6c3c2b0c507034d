#include "analyzer/report/job.h"

#include "analyzer/analysis/slices.h"
#include "analyzer/report/notes.h"
#include "analyzer/report/verdict.h"
#include "analyzer/text/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_NOTES = 10 };

/* The findings of one rule, across the sessions. */
struct shared_finding {
    struct finding worst;
    char *session; /* That had it. */
    size_t session_count, last_session;
};

struct job {
    size_t most_rows, session_count, working_count, unclean_count;
    struct report first,
        latest; /* `first` is of the first session that did GPU work, if any has. */
    struct table sessions;
    struct map subjects, findings;
    text_list stored_notes;
    ARRAY(struct job_table) tables;
};

struct job *job_begin(size_t session_count, size_t most_rows, bool keeps_tables) {
    struct job *job = memory_zeroed(1, sizeof *job);
    job->most_rows = most_rows;
    job->sessions = registry_empty(registry_find("session_summary"));
    for (const struct table_definition *const *table = TABLES; *table; table++)
        if ((*table)->job && (keeps_tables || session_count > 1))
            ARRAY_PUSH(job->tables, job_table_begin(*table));
    return job;
}

static void add_findings(struct job *job, const struct analysis *analysis,
                         const finding_list *findings) {
    ARRAY_EACH (finding, *findings) {
        struct shared_finding *shared = memory_check(
            map_put(&job->findings, finding->rule, strlen(finding->rule), sizeof *shared, NULL));
        if (!shared->session_count || finding->ceiling_ns > shared->worst.ceiling_ns) {
            finding_clear(&shared->worst);
            free(shared->session);
            shared->worst = finding_copy(finding);
            shared->session = analysis->rank == UNKNOWN
                                  ? memory_copy_text(analysis->id)
                                  : memory_format("rank %" PRId64, analysis->rank);
        }
        shared->session_count += shared->last_session != job->session_count;
        shared->last_session = job->session_count;
    }
}

const struct report *job_add(struct job *job, struct analysis *analysis) {
    bool works = slice_calls(slice_of_whole(analysis)) > 0;
    bool is_first = !job->session_count || (works && !job->working_count);
    job->session_count++;
    job->working_count += works;
    job->unclean_count += analysis->clean_exit == 0;
    struct report *report = is_first ? &job->first : &job->latest;
    report_clear(report);
    *report = report_of_session(analysis, job->most_rows);
    ARRAY_EACH (finding, report->findings)
        finding->session_number = job->session_count;
    add_findings(job, analysis, &report->findings);
    registry_fill(registry_find("session_summary"), analysis, &job->sessions);
    ARRAY_EACH (table, job->tables)
        job_table_add(table, analysis);
    if (job->stored_notes.count < MOST_NOTES)
        notes_add_stored(&job->stored_notes, analysis);
    if (works) {
        char *subject = verdict_subject(analysis);
        memory_check(map_put(&job->subjects, subject, strlen(subject), 0, NULL));
        free(subject);
    }
    return report;
}

static char *verdict_of(const struct job *job) {
    char *verdict =
        memory_format("%s of %s", words_counted((double)job->working_count, "session").text,
                      (const char *)map_key(map_first(&job->subjects)));
    if (map_count(&job->subjects) > 1)
        words_append(&verdict, " and %s",
                     words_counted((double)map_count(&job->subjects) - 1, "other").text);
    double least = NAN, most = NAN;
    size_t column = table_column(&job->sessions, "busy_share");
    for (size_t i = 0; i < job->sessions.row_count; i++) {
        least = fmin(least, value_number(&table_row(&job->sessions, i)[column]));
        most = fmax(most, value_number(&table_row(&job->sessions, i)[column]));
    }
    if (isnan(least)) {
        words_append(&verdict, ": no timeline, so no verdict on speed");
        return verdict;
    }
    words_append(&verdict, ": the GPUs are busy ");
    if (strcmp(words_share(least).text, words_share(most).text) != 0)
        words_append(&verdict, "%s to ", words_share(least).text);
    words_append(&verdict, "%s of the time", words_share(most).text);
    return verdict;
}

static void take_findings(const struct job *job, struct report *report, bool only_faults) {
    MAP_EACH (struct shared_finding, shared, &job->findings) {
        bool is_known = only_faults && !isnan(shared->worst.ceiling_ns);
        ARRAY_EACH (known, report->findings)
            is_known |= known->rule == shared->worst.rule;
        if (is_known)
            continue;
        struct finding finding = finding_copy(&shared->worst);
        free(finding.evidence);
        finding.evidence =
            memory_format("In %zu of %zu sessions. In %s: %s", shared->session_count,
                          job->session_count, shared->session, shared->worst.evidence);
        ARRAY_PUSH(report->findings, finding);
    }
    findings_rank(&report->findings);
}

static struct table copy_of(const struct section *whole) {
    struct table copy = registry_empty(whole->definition);
    for (size_t i = 0; i < whole->table.row_count; i++)
        table_add_row(&copy, table_row(&whole->table, i));
    return copy;
}

static void report_on_many(struct job *job, struct job_result *result) {
    struct report *report = &result->report;
    report->verdict = verdict_of(job);
    if (job->unclean_count)
        ARRAY_PUSH(report->breakdown,
                   memory_format("%s did not end cleanly: still running, killed or cut off.",
                                 words_counted((double)job->unclean_count, "session").text));
    take_findings(job, report, false);
    report->findings_note = memory_copy_text(
        report->findings.count
            ? "Each figure is the most that its fix could save in the worst session. They overlap, "
              "so they do not add up."
            : "No findings: no rule sees a fix worth 2% of the time in any session.");
    if (job->sessions.row_count > job->most_rows)
        table_sort(&job->sessions, 0, "span_ns");
    report_add_section(report, registry_find("session_summary"), job->sessions, job->most_rows);
    job->sessions = (struct table){0};
    ARRAY_EACH (whole, result->tables)
        if (whole->definition->title)
            report_add_section(report, whole->definition, copy_of(whole), job->most_rows);
    report->notes = job->stored_notes;
    job->stored_notes = (text_list){0};
    ARRAY_PUSH(report->notes,
               memory_format("For one session's kernels, copies and notes, report on its file."));
}

struct job_result job_finish(struct job *job) {
    struct job_result result = {0};
    ARRAY_EACH (table, job->tables) {
        struct section whole = {table->definition, registry_empty(table->definition), 0};
        job_table_finish(table, &whole.table);
        ARRAY_PUSH(result.tables, whole);
    }
    if (job->working_count > 1) {
        report_on_many(job, &result);
    } else {
        result.report = job->first;
        job->first = (struct report){0};
        take_findings(job, &result.report, true);
    }
    size_t others = job->session_count - MIN(MAX(job->working_count, 1), job->session_count);
    if (others)
        ARRAY_PUSH(result.report.notes,
                   memory_format("No GPU work was found in %s.",
                                 words_counted((double)others, "other session").text));
    MAP_EACH (struct shared_finding, shared, &job->findings) {
        finding_clear(&shared->worst);
        free(shared->session);
    }
    ARRAY_EACH (note, job->stored_notes)
        free(*note);
    ARRAY_FREE(job->stored_notes);
    report_clear(&job->first);
    report_clear(&job->latest);
    table_clear(&job->sessions);
    map_clear(&job->subjects);
    map_clear(&job->findings);
    ARRAY_FREE(job->tables);
    free(job);
    return result;
}

void job_result_clear(struct job_result *result) {
    report_clear(&result->report);
    ARRAY_EACH (whole, result->tables)
        table_clear(&whole->table);
    ARRAY_FREE(result->tables);
}
