#include "analyzer/job/job_findings.h"

#include "analyzer/job/job_findings.sql.h"
#include "analyzer/text/words.h"

#include <math.h>

static const char *a_step(const struct job_run *run) {
    return run->has_steps ? " a step" : "";
}

static void word_slow_operation(const struct job_run *run, struct report_finding *finding) {
    const struct straggler_evidence *e = &run->straggler_evidence;
    char *name = abbreviate(e->operation->name);
    words_append(&finding->where, ", in %s", name);
    words_append(&finding->evidence,
                 " The cause is a slow %s: %s takes %s%s there and %s on the others",
                 e->operation->kind == ITEM_COPY ? "copy" : "kernel", name,
                 words_duration(e->own.ns).text, a_step(run), words_duration(e->others.ns).text);
    if (e->runs_it_more)
        words_append(&finding->evidence, ", in %s against %s",
                     words_counted(e->own.calls, "call").text, words_count(e->others.calls).text);
    words_append(&finding->evidence, ".");
    finding->recommendation = memory_copy_text(
        e->runs_it_more ? "Spread that work evenly over the ranks."
                        : "Give each rank the same amount of work for it. If it has that already, "
                          "check this GPU for throttling or another process, or move the rank.");
    free(name);
}

static void word_slow_part(const struct job_run *run, struct report_finding *finding) {
    const struct straggler_evidence *e = &run->straggler_evidence;
    enum time_part part = e->part;
    bool is_stall = part == PART_IDLE + IDLE_HOST_STALL;
    words_append(&finding->where, ", %s%s", part >= PART_IDLE ? "idle: " : "",
                 time_part_label(part));
    words_append(&finding->evidence, " The cause is %s: %s%s there and %s on the others.",
                 is_stall               ? "a host stall, in which its GPU idles"
                 : part >= PART_IDLE    ? "its GPU's idle time"
                 : part == PART_COMPUTE ? "compute, spread over many kernels"
                                        : "copies that overlap no kernel",
                 words_duration(e->own.ns).text, a_step(run), words_duration(e->others.ns).text);
    finding->recommendation = memory_copy_text(
        is_stall ? "Find the host work that only this rank does, or does slowly (input, logging, "
                   "checkpoints, a shared core), and move it off the launching thread. A report on "
                   "its session says where it stalls."
        : part == PART_COMPUTE
            ? "Check this GPU for throttling or another process, and that the rank's share of the "
              "work is no larger."
            : "Report on this rank's session alone, and fix its first finding.");
}

static void word_cause(const struct job_run *run, struct report_finding *finding) {
    if (run->straggler_evidence.operation) {
        word_slow_operation(run, finding);
    } else if (run->straggler_evidence.part != PARTS) {
        word_slow_part(run, finding);
    } else {
        words_append(&finding->evidence, " No one cause was measured that accounts for it.");
        finding->recommendation =
            memory_copy_text("Record with --timing all, and compare this rank's session with "
                             "another's by warpline diff.");
    }
}

static struct report_finding word_straggler(const struct survey *survey,
                                            const struct job_run *run) {
    const struct job_member *member = run->straggler;
    const struct straggler_evidence *e = &run->straggler_evidence;
    double time_ns = run->mean.means[FIGURE_TIME].value, late_ns = fmin(member->late_ns, time_ns);
    char *label = identity_label(&member->identity);
    char *query = memory_check(sqlite3_mprintf(SQL_EVIDENCE_STRAGGLER, (int)run->number));
    struct report_finding finding = {
        .rule = RULE_straggler,
        .location = memory_copy_text(e->operation ? e->operation->name : label),
        .ceiling_ns = late_ns * fmax(run->mean.steps, 1),
        .share = late_ns / time_ns,
        .severity = finding_severity_of(late_ns / time_ns),
        .example = member->identity.typical,
        .origin_ns = member->identity.origin_ns,
        .session_id = memory_copy_text(member->identity.id),
        .session_number = member->session_number,
        .query = memory_copy_text(query),
        .headline = memory_format("up to %s%s (%s)", words_duration(late_ns).text, a_step(run),
                                  words_share(late_ns / time_ns).text),
        .where = memory_copy_text(label),
    };
    if (survey->runs.count > 1)
        words_append(&finding.where, " of run %zu", run->number);
    words_append(&finding.evidence, "The others wait %s%s for %s%s%s, over %s.",
                 words_duration(late_ns).text, a_step(run), label,
                 member->identity.host ? " on " : "",
                 member->identity.host ? member->identity.host : "",
                 words_counted((double)member->matched, "matched collective").text);
    word_cause(run, &finding);
    if (e->late_ranks > 1)
        words_append(&finding.evidence, " They also wait for %s: the gain needs all to be fixed.",
                     words_counted((double)e->late_ranks - 1, "other rank").text);

    sqlite3_free(query);
    free(label);
    return finding;
}

report_finding_list job_findings_of_stragglers(const struct survey *survey) {
    report_finding_list findings = {0};
    ARRAY_EACH (run, survey->runs)
        if (run->straggler)
            ARRAY_PUSH(findings, word_straggler(survey, run));
    FINDINGS_RANK(findings);
    return findings;
}

struct instance {
    struct report_finding finding;
    char *session; /* That had it. */
};

/* The first finding of one rule in each session. */
struct shared_finding {
    struct instance worst, mildest;
    size_t session_count, last_session;
};

static void instance_clear(struct instance *instance) {
    report_finding_clear(&instance->finding);
    free(instance->session);
}

static void instance_set(struct instance *instance, const struct report_finding *finding,
                         const struct summary *summary, size_t session_number) {
    instance_clear(instance);
    *instance = (struct instance){report_finding_copy(finding), identity_label(&summary->identity)};
    instance->finding.session_number = session_number;
}

static bool is_critical(const struct report_finding *finding) {
    return finding->severity == SEVERITY_CRITICAL;
}

void job_findings_add(struct job_findings *all, const struct summary *summary,
                      size_t session_number) {
    ARRAY_EACH (finding, summary->findings) {
        struct shared_finding *shared = memory_check(
            map_put(&all->rules, &finding->rule, sizeof finding->rule, sizeof *shared, NULL));
        bool is_first = !shared->session_count;
        if (is_first || finding->ceiling_ns > shared->worst.finding.ceiling_ns ||
            is_critical(finding) > is_critical(&shared->worst.finding))
            instance_set(&shared->worst, finding, summary, session_number);
        if (shared->last_session == session_number)
            continue;
        if (is_first || finding->ceiling_ns < shared->mildest.finding.ceiling_ns)
            instance_set(&shared->mildest, finding, summary, session_number);
        shared->session_count++;
        shared->last_session = session_number;
    }
}

static struct report_finding finding_of(const struct instance *instance, size_t session_count,
                                        const struct survey *survey) {
    struct report_finding finding = report_finding_copy(&instance->finding);
    free(finding.evidence);
    finding.evidence =
        memory_format("In %s of %s sessions. In %s: %s", words_count((double)session_count).text,
                      words_count((double)survey->session_count).text, instance->session,
                      instance->finding.evidence);
    return finding;
}

/* On the rank that waits least, NCCL's time is the communication itself. What other ranks spend
 * beyond that is waiting for a straggler. */
static void give_communication(const struct shared_finding *shared, const struct survey *survey,
                               struct report *report) {
    if (shared->session_count < survey->members.count)
        return;
    struct report_finding finding = finding_of(&shared->mildest, shared->session_count, survey);
    free(finding.recommendation);
    finding.recommendation = memory_copy_text(
        "Even this rank, which has the least, loses that much. Start each collective "
        "as soon as its data is ready, on its own stream, or send fewer bytes.");
    ARRAY_PUSH(report->findings, finding);
}

void job_findings_give(const struct job_findings *all, const struct survey *survey,
                       struct report *report) {
    const struct job_run *job = survey_only_job(survey);
    report->findings = job_findings_of_stragglers(survey);
    MAP_EACH (struct shared_finding, shared, &all->rules) {
        if (job && shared->worst.finding.rule == RULE_exposed_communication &&
            (job->straggler || shared->session_count == survey->members.count))
            give_communication(shared, survey, report);
        else
            ARRAY_PUSH(report->findings, finding_of(&shared->worst, shared->session_count, survey));
    }
    FINDINGS_RANK(report->findings);
    if (!report->findings.count)
        report->findings_note = memory_copy_text(
            "No findings: no rule sees a fix worth 2% of the time in any session.");
    else if (report_findings_count_ceilings(&report->findings) > 1)
        report->findings_note = memory_copy_text(
            "Each figure is the most that its fix could save in the session named. They overlap, "
            "so they do not add up.");
}

void job_findings_give_faults(const struct job_findings *all, const struct survey *survey,
                              struct report *report) {
    MAP_EACH (struct shared_finding, shared, &all->rules) {
        bool is_wanted = isnan(shared->worst.finding.ceiling_ns);
        ARRAY_EACH (known, report->findings)
            is_wanted &= known->rule != shared->worst.finding.rule;
        if (is_wanted)
            ARRAY_PUSH(report->findings, finding_of(&shared->worst, shared->session_count, survey));
    }
    FINDINGS_RANK(report->findings);
}

void job_findings_clear(struct job_findings *all) {
    MAP_EACH (struct shared_finding, shared, &all->rules) {
        instance_clear(&shared->worst);
        instance_clear(&shared->mildest);
    }
    map_clear(&all->rules);
}
