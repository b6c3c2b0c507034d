#include "analyzer/job/job_findings.h"

#include "analyzer/text/words.h"

#include <math.h>
#include <string.h>

struct instance {
    struct finding finding;
    char *session; /* That had it. */
};

/* The first finding of one rule in each session. */
struct shared_finding {
    struct instance worst, mildest;
    size_t session_count, last_session;
};

static void instance_clear(struct instance *instance) {
    finding_clear(&instance->finding);
    free(instance->session);
}

static void instance_set(struct instance *instance, const struct finding *finding,
                         const struct summary *summary, size_t session_number) {
    instance_clear(instance);
    *instance = (struct instance){finding_copy(finding), identity_label(&summary->identity)};
    instance->finding.session_number = session_number;
}

static bool is_critical(const struct finding *finding) {
    return strcmp(finding->severity, "critical") == 0;
}

void job_findings_add(struct job_findings *all, const struct summary *summary,
                      size_t session_number) {
    ARRAY_EACH (finding, summary->findings) {
        struct shared_finding *shared = memory_check(
            map_put(&all->rules, finding->rule, strlen(finding->rule), sizeof *shared, NULL));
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

static struct finding finding_of(const struct instance *instance, size_t session_count,
                                 const struct survey *survey) {
    struct finding finding = finding_copy(&instance->finding);
    free(finding.evidence);
    finding.evidence =
        memory_format("In %s of %s sessions. In %s: %s", words_count((double)session_count).text,
                      words_count((double)survey->session_count).text, instance->session,
                      instance->finding.evidence);
    return finding;
}

/* What the rank that waits least spends in NCCL is the communication itself. The rest is waiting.
 */
static void give_communication(const struct shared_finding *shared, const struct survey *survey,
                               struct report *report) {
    if (shared->session_count < survey->members.count)
        return;
    struct finding finding = finding_of(&shared->mildest, shared->session_count, survey);
    free(finding.recommendation);
    finding.recommendation = memory_copy_text(
        "Even this rank, which has the least, loses that much. Start each collective "
        "as soon as its data is ready, on its own stream, or send fewer bytes.");
    ARRAY_PUSH(report->findings, finding);
}

void job_findings_give(const struct job_findings *all, const struct survey *survey,
                       struct report *report) {
    const struct job_run *job = survey_only_job(survey);
    ARRAY_EACH (finding, survey->findings)
        ARRAY_PUSH(report->findings, finding_copy(finding));
    MAP_EACH (struct shared_finding, shared, &all->rules) {
        if (job && strcmp(map_key(shared), "exposed_communication") == 0 &&
            (job->straggler || shared->session_count == survey->members.count))
            give_communication(shared, survey, report);
        else
            ARRAY_PUSH(report->findings, finding_of(&shared->worst, shared->session_count, survey));
    }
    findings_rank(&report->findings);
    if (!report->findings.count)
        report->findings_note = memory_copy_text(
            "No findings: no rule sees a fix worth 2% of the time in any session.");
    else if (findings_count_ceilings(&report->findings) > 1)
        report->findings_note = memory_copy_text(
            "Each figure is the most that its fix could save in the session named. They overlap, "
            "so they do not add up.");
}

void job_findings_give_faults(const struct job_findings *all, const struct survey *survey,
                              struct report *report) {
    MAP_EACH (struct shared_finding, shared, &all->rules) {
        bool is_wanted = isnan(shared->worst.finding.ceiling_ns);
        ARRAY_EACH (known, report->findings)
            is_wanted &= strcmp(known->rule, map_key(shared)) != 0;
        if (is_wanted)
            ARRAY_PUSH(report->findings, finding_of(&shared->worst, shared->session_count, survey));
    }
    findings_rank(&report->findings);
}

void job_findings_clear(struct job_findings *all) {
    MAP_EACH (struct shared_finding, shared, &all->rules) {
        instance_clear(&shared->worst);
        instance_clear(&shared->mildest);
    }
    map_clear(&all->rules);
}
