#include "analyzer/job/job_verdict.h"

#include "analyzer/job/lateness.h"
#include "analyzer/report/verdict.h"
#include "analyzer/text/text.h"
#include "analyzer/text/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Collectives' own ends differ by this much, so a smaller offset says nothing about the clocks. */
#define CLOCKS_AGREE_NS NS_PER_MS

enum { MOST_NAMED_KERNELS = 3 };

struct range_of_values {
    double least, most;
};

static void widen(struct range_of_values *range, double value) {
    *range = (struct range_of_values){fmin(range->least, value), fmax(range->most, value)};
}

/* "45% to 47%", or one amount if both read the same. */
static void append_range(char **text, struct range_of_values range,
                         struct words (*words_of)(double)) {
    if (strcmp(words_of(range.least).text, words_of(range.most).text) != 0)
        words_append(text, "%s to ", words_of(range.least).text);
    words_append(text, "%s", words_of(range.most).text);
}

/* Whether it says nothing of its run's speed. */
static bool is_aside(const struct job_member *member) {
    return member->is_minor && !job_member_is_peer(member);
}

static void append_busy_share(char **verdict, const struct survey *survey) {
    struct range_of_values busy = {NAN, NAN};
    bool is_part = false;
    ARRAY_EACH (member, survey->members) {
        if (is_aside(member))
            continue;
        widen(&busy, member->busy_share);
        is_part |= isnan(member->busy_share) || isnan(member->part_ns[PART_COMPUTE]);
    }
    if (isnan(busy.least)) {
        words_append(verdict, "no timeline, so no verdict on speed");
        return;
    }
    words_append(verdict, "the GPUs are busy ");
    append_range(verdict, busy, words_share);
    words_append(verdict, " of the %stime", is_part ? "observed " : "");
}

/* What limits a session by its time alone: a transfer, idle time of this rule's kind, or NULL. */
static const char *limit_of(const struct job_member *member, enum rule rule) {
    const double *ns = member->part_ns;
    double idle_ns = time_parts_idle_ns(ns), all_ns = idle_ns;
    for (int part = 0; part < PART_IDLE; part++)
        all_ns += ns[part];
    const char *idle = verdict_idle_limit(rule, idle_ns / all_ns);
    return idle ? idle
                : verdict_transfer_limit(ns[PART_COMPUTE], ns[PART_COPIES], ns[PART_NCCL], idle_ns);
}

/* A limit that all share, or one of the rank with the first finding. It is never one that the
 * findings put second: a rank that waits for another is not bound by communication. */
static void append_limit(char **verdict, const struct survey *survey,
                         const struct report_finding *first) {
    enum rule rule = first ? first->rule : RULES;
    const char *idle = verdict_idle_limit(rule, 1), *shared = NULL;
    const struct job_member *worst = NULL;
    bool is_shared = true;
    ARRAY_EACH (member, survey->members) {
        if (is_aside(member))
            continue;
        const char *own = limit_of(member, rule);
        is_shared &= own && (!shared || texts_equal(own, shared)) && (!idle || own == idle);
        shared = own;
        if (first && idle && own == idle && member->session_number == first->session_number)
            worst = member;
    }
    if (is_shared && shared)
        words_append(verdict, "%s, ", shared);
    else if (worst && survey_only_job(survey) && identity_has_rank(&worst->identity))
        words_append(verdict, "rank %" PRId64 " is %s, ", worst->identity.rank, idle);
}

static void append_judgement(struct report *report, const struct survey *survey) {
    const struct job_run *job = survey_only_job(survey);
    const struct report_finding *first = report_findings_first_ceiling(&report->findings);
    char *straggler = job && job->straggler ? identity_label(&job->straggler->identity) : NULL;
    if (job && job->stuck_clause) {
        words_append(&report->verdict, "%s", job->stuck_clause);
    } else if (straggler && first && first->rule == RULE_straggler) {
        words_append(&report->verdict, "the others wait for %s", straggler);
    } else {
        append_limit(&report->verdict, survey, first);
        append_busy_share(&report->verdict, survey);
        if (straggler)
            words_append(&report->verdict, "; the others also wait for %s", straggler);
    }
    free(straggler);
}

static char *subject_of_sessions(const struct survey *survey) {
    struct map subjects = {0};
    ARRAY_EACH (member, survey->members) {
        const char *subject = member->identity.subject;
        memory_check(map_put(&subjects, subject, strlen(subject), 0, NULL));
    }
    char *text =
        memory_format("%s of %s", words_counted((double)survey->members.count, "session").text,
                      survey->members.items[0].identity.subject);
    if (map_count(&subjects) > 1)
        words_append(&text, " and %s",
                     words_counted((double)map_count(&subjects) - 1, "other").text);
    if (survey->runs.count > 1)
        words_append(&text, ", from %s",
                     words_counted((double)survey->runs.count, "separate run").text);
    else if (survey->runs.items[0].is_mixed)
        words_append(&text, ", from more than one job");
    map_clear(&subjects);
    return text;
}

static char *subject_of_job(const struct job_run *job) {
    const struct session_identity *first = &job->members.items[0]->identity;
    char *text = memory_format("%s ", words_count((double)job->peers).text);
    if (job->missing && first->world_size != UNKNOWN)
        words_append(&text, "of %s ", words_count((double)first->world_size).text);
    words_append(&text, "%s of %s", identity_has_rank(first) ? "ranks" : "processes",
                 first->subject);
    if (job->has_steps)
        words_append(&text, ", steps of %s", words_duration(job->mean.figures[FIGURE_TIME]).text);
    return text;
}

static void add_time_line(struct report *report, const struct job_run *job) {
    static const char *const LABELS[] = {"compute", "exposed communication", "exposed copies",
                                         "idle"};
    struct range_of_values ranges[] = {{NAN, NAN}, {NAN, NAN}, {NAN, NAN}, {NAN, NAN}};
    ARRAY_EACH (member, job->members)
        for (int part = 0; part <= PART_IDLE && job_member_is_peer(*member); part++)
            widen(&ranges[part], part < PART_IDLE ? (*member)->part_ns[part]
                                                  : time_parts_idle_ns((*member)->part_ns));
    char *line = NULL;
    for (int part = 0; part <= PART_IDLE; part++) {
        if (!(ranges[part].most >= 0.005 * job->mean.figures[FIGURE_TIME]))
            continue;
        if (!line)
            line = memory_format("%s, across the ranks%s:", job->has_steps ? "Each step" : "In all",
                                 isnan(job->mean.part_ns[PART_COMPUTE]) ? " that were wholly timed"
                                                                        : "");
        else
            words_append(&line, ",");
        words_append(&line, " %s ", LABELS[part]);
        append_range(&line, ranges[part], words_duration);
    }
    if (line)
        ARRAY_PUSH(report->breakdown, line);
}

static void add_missing_ranks(struct report *report, const struct job_run *run) {
    if (run->missing)
        ARRAY_PUSH(report->breakdown,
                   memory_format("Missing ranks: %s. No session given has GPU work from them, and "
                                 "the others may be waiting for one of them.",
                                 run->missing));
    if (run->duplicates)
        ARRAY_PUSH(report->breakdown,
                   memory_format("Ranks with more than one session: %s. %s", run->duplicates,
                                 run->is_mixed
                                     ? "Jobs that ran at the same time cannot be told apart, so "
                                       "ranks are not compared: give one job's files."
                                     : "The busiest session stands for each."));
}

/* The latest of the ranks that are late through the profiler, or NULL. */
static const struct job_member *held_up_rank(const struct job_run *job) {
    const struct job_member *worst = NULL;
    ARRAY_EACH (member, job->members)
        if ((*member)->is_held_up && (!worst || (*member)->late_ns > worst->late_ns))
            worst = *member;
    return worst;
}

static void add_held_up_rank(struct report *report, const struct job_run *job) {
    const struct job_member *member = held_up_rank(job);
    if (!member)
        return;
    char *label = identity_label(&member->identity);
    ARRAY_PUSH(report->breakdown,
               memory_format("The others wait %s%s for %s, because the profiler holds it up. That "
                             "is not the program's fault.",
                             words_duration(member->late_ns).text, job->has_steps ? " a step" : "",
                             label));
    free(label);
}

static char *note_helpers(const struct job_run *job) {
    if (job->distinct == job->peers)
        return NULL;
    return memory_format("The job also has %s with no rank and no collectives, left out of the "
                         "comparison.",
                         words_counted((double)(job->distinct - job->peers), "session").text);
}

static char *note_no_straggler(const struct job_run *job) {
    bool is_any_late = false;
    ARRAY_EACH (member, job->members)
        is_any_late |= (*member)->is_late;
    return memory_copy_text(is_any_late ? "Some ranks are late for collectives, but the others "
                                          "compute meanwhile, so it costs under 2% of the time."
                                        : "No rank given is steadily late for collectives.");
}

static char *note_stragglers(const struct job_run *job) {
    if (!job->reference)
        return memory_format("No collectives were timed, so who waits for whom is not known.");
    if (job->matched_members < 2)
        return memory_format("The ranks' collectives do not match in order or in time, so neither "
                             "a straggler nor the clocks can be judged. They may not be one job.");
    char *note = job->rounds < LATENESS_LEAST_ROUNDS
                     ? memory_format("Too few steps or collectives match to judge a straggler.")
                 : job->straggler || held_up_rank(job) ? NULL
                                                       : note_no_straggler(job);
    if (job->matched_members < job->peers)
        words_append(&note, "%sThe collectives of %s match no others.", note ? " " : "",
                     words_counted((double)(job->peers - job->matched_members), "rank").text);
    return note;
}

static char *note_clocks(const struct job_run *job) {
    if (job->clock_spread_ns == UNKNOWN)
        return NULL;
    struct words spread = words_duration((double)job->clock_spread_ns);
    return job->clock_spread_ns <= CLOCKS_AGREE_NS
               ? memory_format("The ranks' clocks agree within %s, by the ends of matching "
                               "collectives.",
                               job->clock_spread_ns < NS_PER_US ? "1 us" : spread.text)
               : memory_format("The ranks' clocks differ by up to %s, by the ends of matching "
                               "collectives. Allow for that when you compare timestamps; the "
                               "figures here use only durations.",
                               spread.text);
}

static void describe_job(struct report *report, const struct job_run *job) {
    add_time_line(report, job);
    add_held_up_rank(report, job);
    char *notes[] = {note_stragglers(job), note_helpers(job), note_clocks(job)};
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (notes[i])
            ARRAY_PUSH(report->notes, notes[i]);
}

/* Ranks are judged against each other, so one whose figures fail takes the verdict with it. */
static bool withhold(struct report *report, const struct survey *survey) {
    const struct job_member *failed = NULL;
    ARRAY_EACH (member, survey->members)
        failed = !failed && member->identity.contradiction && !is_aside(member) ? member : failed;
    if (!failed)
        return false;
    char *label = identity_label(&failed->identity);
    words_append(&report->verdict, "in %s, %s, so no verdict on speed", label,
                 failed->identity.contradiction);
    free(label);
    return true;
}

void job_verdict_write(struct report *report, const struct survey *survey) {
    const struct job_run *job = survey_only_job(survey);
    const char *fault = verdict_fault(report);
    report->verdict = job ? subject_of_job(job) : subject_of_sessions(survey);
    words_append(&report->verdict, ": %s%s", fault ? fault : "", fault ? "; " : "");
    bool is_withheld = withhold(report, survey);
    if (!is_withheld)
        append_judgement(report, survey);
    if (job && !is_withheld)
        describe_job(report, job);
    if (survey->runs.count == 1)
        add_missing_ranks(report, survey->runs.items);
    else
        ARRAY_PUSH(report->breakdown,
                   memory_format("These did not run as one job, so ranks are compared only within "
                                 "a run. The table job_ranks says which sessions each run has."));
    double unclean = 0;
    ARRAY_EACH (member, survey->members)
        unclean += !member->identity.is_clean;
    if (unclean)
        ARRAY_PUSH(report->breakdown,
                   memory_format("%s did not end cleanly: still running, killed or cut off.",
                                 words_counted(unclean, "session").text));
    if (survey->stored_count)
        ARRAY_PUSH(report->notes,
                   memory_format("%s of %s merged from what warpline analyze stored.",
                                 words_count((double)survey->stored_count).text,
                                 words_counted((double)survey->session_count, "session").text));
}

void job_verdict_name_waiting(struct report *report, const struct map *kernels) {
    char *note = NULL;
    size_t count = 0;
    MAP_EACH (char, kernel, kernels) {
        if (++count > MOST_NAMED_KERNELS)
            break;
        char *name = abbreviate(map_key(kernel));
        words_append(&note, "%s%s",
                     note ? ", "
                          : "Counted as communication, for ending together on ranks that start "
                            "them at different times: ",
                     name);
        free(name);
    }
    if (count > MOST_NAMED_KERNELS)
        words_append(&note, " and %zu more", map_count(kernels) - MOST_NAMED_KERNELS);
    if (note) {
        words_append(&note, ".");
        ARRAY_PUSH(report->notes, note);
    }
}
