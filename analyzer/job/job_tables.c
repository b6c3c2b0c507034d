#include "analyzer/job/job_tables.h"

#include "analyzer/job/job_findings.h"
#include "analyzer/job/nccl/bandwidth.h"
#include "analyzer/report/finding_tables.h"
#include "analyzer/report/session_tables.h"

#include <math.h>

#define NO_SESSION_COLUMN                                                                          \
    { "session_id", COLUMN_TEXT, NULL, "NULL: a row is of several sessions" }

static const struct column JOB_RUNS[] = {
    NO_SESSION_COLUMN,
    {"run", COLUMN_INTEGER, "run", "Counts from 1, in order of start"},
    {"program", COLUMN_TEXT, "program", "That of its lowest rank"},
    {"start_time", COLUMN_TIME, "started", "When that rank began"},
    {"sessions", COLUMN_COUNT, "sessions", "How many did GPU work"},
    {"world_size", COLUMN_INTEGER, "of", "The number of ranks, by the launcher"},
    {"missing_ranks", COLUMN_TEXT, "missing", "Ranks with no such session, as `2, 5-7`"},
    {"duplicate_ranks", COLUMN_TEXT, "twice", "Ranks with several"},
    {"step_ms", COLUMN_MS, "step", "The mean of its sessions' steps"},
    {"straggler", COLUMN_INTEGER, "straggler", "The rank that the others wait for"},
    {"clock_spread_ms", COLUMN_MS, NULL, "The largest difference between two ranks' clocks"},
};

static void fill_runs(const struct survey *survey, struct table *table) {
    ARRAY_EACH (run, survey->runs) {
        const struct session_identity *first = &run->members.items[0]->identity;
        double step_ns =
            run->is_compared ? run->mean.figures[FIGURE_TIME] : run->members.items[0]->time_ns;
        table_add(
            table,
            VALUES(value_integer((int64_t)run->number), value_text(first->program),
                   value_integer(first->lifetime.start_ns),
                   value_integer((int64_t)run->members.count), value_integer(first->world_size),
                   value_text(run->missing), value_text(run->duplicates),
                   value_ms(run->has_steps && !run->is_mixed ? step_ns : NAN),
                   value_integer(run->straggler ? run->straggler->identity.rank : UNKNOWN),
                   value_ms(run->clock_spread_ns == UNKNOWN ? NAN : (double)run->clock_spread_ns)));
    }
}

const struct table_definition TABLE_job_runs = {
    "job_runs", "One row for each set of sessions that ran together: a job, or a lone process.",
    TABLE_COLUMNS(JOB_RUNS), .title = "Runs", .least_rows = 2};

static const struct column JOB_RANKS[] = {
    SESSION_COLUMN,
    {"run", COLUMN_INTEGER, NULL, "Its row of `job_runs`"},
    {"rank", COLUMN_INTEGER, "rank", "Its rank"},
    {"host", COLUMN_TEXT, "host", "The machine's name"},
    {"per", COLUMN_TEXT, NULL, "`step` or `run`: what the times are for"},
    {"time_ms", COLUMN_MS, "time", "Its length"},
    {"compute_ms", COLUMN_MS, "compute", "Kernels that do not communicate, graphs and memsets"},
    {"communication_ms", COLUMN_MS, "comm", "In communication kernels, waiting included"},
    {"exposed_communication_ms", COLUMN_MS, "exposed", "The part of that with no compute"},
    {"idle_ms", COLUMN_MS, "idle", "With nothing on the GPU"},
    {"late_ms", COLUMN_MS, "late by",
     "How much longer the median other rank spends in the same collectives"},
    {"is_late", COLUMN_INTEGER, NULL,
     "1 if that is over 2% of the time, and neither chance nor the profiler's doing"},
    {"matched_collectives", COLUMN_COUNT, NULL, "Those also found on the reference rank"},
    {"clock_offset_ms", COLUMN_MS, "clock", "How far its clock is ahead of that rank's"},
};

static void add_member(struct table *table, const struct job_run *run, const struct job_member *m) {
    bool is_matched = !isnan(m->late_ns);
    table->session_id = m->identity.id;
    table_add(table, VALUES(value_integer((int64_t)run->number), value_integer(m->identity.rank),
                            value_text(m->identity.host),
                            value_text(run->has_steps && m->identity.step_marker ? "step" : "run"),
                            value_ms(m->time_ns), value_ms(m->part_ns[PART_COMPUTE]),
                            value_ms(m->communication_ns), value_ms(m->part_ns[PART_NCCL]),
                            value_ms(time_parts_idle_ns(m->part_ns)), value_ms(m->late_ns),
                            value_integer(is_matched ? m->is_late : UNKNOWN),
                            value_integer(is_matched ? m->matched : UNKNOWN),
                            value_ms(is_matched && m->clock_offset_ns != UNKNOWN
                                         ? (double)m->clock_offset_ns
                                         : NAN)));
    table->session_id = NULL;
}

static void fill_ranks(const struct survey *survey, struct table *table) {
    ARRAY_EACH (run, survey->runs)
        ARRAY_EACH (member, run->members)
            add_member(table, run, *member);
}

const struct table_definition TABLE_job_ranks = {
    "job_ranks", "One row for each session that did GPU work, by run and rank.",
    TABLE_COLUMNS(JOB_RANKS), .title = "Ranks"};

static const struct column JOB_SPREAD[] = {
    NO_SESSION_COLUMN,
    {"run", COLUMN_INTEGER, NULL, "Its row of `job_runs`"},
    {"kind", COLUMN_TEXT, NULL, "`part` of the time, or `operation`"},
    {"name", COLUMN_NAME, "time in",
     "`compute`, `exposed_communication`, `exposed_copy`, a cause of idle time, or an operation"},
    {"ranks", COLUMN_COUNT, "ranks", "How many have it"},
    {"min_ms", COLUMN_MS, "least", "The least among them, for each step if the run has steps"},
    {"min_rank", COLUMN_INTEGER, "on", "Whose that is"},
    {"mean_ms", COLUMN_MS, "mean", "Their mean"},
    {"max_ms", COLUMN_MS, "most", "The most"},
    {"max_rank", COLUMN_INTEGER, "on", "Whose that is"},
    {"spread_ms", COLUMN_MS, NULL, "The most less the least, which is 0 on a rank that lacks it"},
};

static void add_extremes(struct table *table, const struct job_run *run, const char *kind,
                         const struct map *all) {
    MAP_EACH (const struct extremes, e, all)
        if (e->most_ns > 0)
            table_add(table,
                      VALUES(value_integer((int64_t)run->number), value_text(kind),
                             value_text(map_key(e)), value_integer((int64_t)e->count),
                             value_ms(e->least_ns), value_integer(e->lowest->identity.rank),
                             value_ms(e->total_ns / (double)e->count), value_ms(e->most_ns),
                             value_integer(e->highest->identity.rank),
                             value_ms(e->most_ns - (e->count < run->peers ? 0 : e->least_ns))));
}

static void fill_spread(const struct survey *survey, struct table *table) {
    ARRAY_EACH (run, survey->runs) {
        size_t first_row = table->row_count;
        add_extremes(table, run, "part", &run->parts);
        add_extremes(table, run, "operation", &run->kernels);
        table_sort(table, first_row, "spread_ms");
    }
}

const struct table_definition TABLE_job_spread = {
    "job_spread",
    "One row for each job and each part of the time or operation, the most uneven first.",
    TABLE_COLUMNS(JOB_SPREAD), .title = "Spread across ranks"};

static void fill_metrics(const struct survey *survey, struct table *table) {
    performance_metrics_add_rows(table, &survey->metrics);
}

static void fill_lines(const struct survey *survey, struct table *table) {
    place_time_add_rows(table, &survey->places, PLACE_OF_LINE);
}

static void fill_package_lines(const struct survey *survey, struct table *table) {
    place_time_add_rows(table, &survey->places, PLACE_OF_PACKAGE_LINE);
}

static void fill_operators(const struct survey *survey, struct table *table) {
    place_time_add_rows(table, &survey->places, PLACE_OF_OPERATOR);
}

static void fill_findings(const struct survey *survey, struct table *table) {
    report_finding_list findings = job_findings_of_runs(survey);
    finding_tables_add_findings(table, &findings);
    report_findings_clear(&findings);
}

const struct job_table JOB_TABLES[] = {
    {&TABLE_job_runs, fill_runs, .follows = &TABLE_sessions},
    {&TABLE_job_ranks, fill_ranks, .follows = &TABLE_sessions},
    {&TABLE_job_spread, fill_spread, .follows = &TABLE_sessions},
    {&TABLE_job_metrics, fill_metrics, .follows = &TABLE_performance_metrics},
    {&TABLE_job_line_time, fill_lines, .follows = &TABLE_operator_time},
    {&TABLE_job_package_line_time, fill_package_lines, .follows = &TABLE_operator_time},
    {&TABLE_job_operator_time, fill_operators, .follows = &TABLE_operator_time},
    {&TABLE_findings, .fill = fill_findings},
    {&TABLE_collectives, bandwidth_fill, .replaces_rows = true},
    {0},
};
