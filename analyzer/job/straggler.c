#include "analyzer/job/straggler.h"

#include "analyzer/rules/queries.sql.h"
#include "analyzer/rules/rule.h"

#include <math.h>

/* A cause is named only if it accounts for this much of the wait. */
#define EXPLAINED_SHARE 0.4

struct suspect {
    const struct job_run *run;
    const struct job_member *member;
    struct workload workload; /* By name. */
    const char *a_step;
};

/* The mean of the other ranks, from the mean of all. */
static double of_others(const struct suspect *suspect, double mean, double own) {
    double count = (double)suspect->run->distinct;
    return fmax((mean * count - own) / (count - 1), 0);
}

static double part_elsewhere_ns(const struct suspect *suspect, enum time_part part) {
    return of_others(suspect, suspect->run->mean.part_ns[part], suspect->workload.part_ns[part]);
}

static struct item_amounts item_elsewhere(const struct suspect *suspect,
                                          const struct workload_item *item) {
    const struct item_amounts *mean = &workload_find(&suspect->run->mean, item)->amounts;
    return (struct item_amounts){.calls = of_others(suspect, mean->calls, item->amounts.calls),
                                 .ns = of_others(suspect, mean->ns, item->amounts.ns)};
}

static bool blame_operation(const struct suspect *suspect, struct finding *finding) {
    const struct workload_item *worst = NULL;
    double worst_ns = EXPLAINED_SHARE * suspect->member->late_ns;
    MAP_EACH (const struct workload_item, item, &suspect->workload.items) {
        double excess_ns = item->amounts.ns - item_elsewhere(suspect, item).ns;
        if ((item->kind == ITEM_KERNEL || item->kind == ITEM_COPY) && excess_ns > worst_ns) {
            worst = item;
            worst_ns = excess_ns;
        }
    }
    if (!worst)
        return false;
    struct item_amounts elsewhere = item_elsewhere(suspect, worst);
    bool runs_more = worst->amounts.calls > 1.1 * elsewhere.calls;
    char *name = abbreviate(worst->name);
    finding->location = memory_copy_text(worst->name);
    finding->is_kernel = true;
    words_append(&finding->where, ", in %s", name);
    words_append(
        &finding->evidence, " The cause is a slow %s: %s takes %s%s there and %s on the others",
        worst->kind == ITEM_COPY ? "copy" : "kernel", name, words_duration(worst->amounts.ns).text,
        suspect->a_step, words_duration(elsewhere.ns).text);
    if (runs_more)
        words_append(&finding->evidence, ", in %s against %s",
                     words_counted(worst->amounts.calls, "call").text,
                     words_count(elsewhere.calls).text);
    words_append(&finding->evidence, ".");
    finding->recommendation = memory_copy_text(
        runs_more ? "Spread that work evenly over the ranks."
                  : "Give each rank the same amount of work for it. If it has that already, check "
                    "this GPU for throttling or another process, or move the rank.");
    free(name);
    return true;
}

static void blame_part(const struct suspect *suspect, enum time_part part,
                       struct finding *finding) {
    bool is_stall = part == PART_IDLE + IDLE_HOST_STALL;
    words_append(&finding->where, ", %s%s", part >= PART_IDLE ? "idle: " : "", part_label(part));
    words_append(&finding->evidence, " The cause is %s: %s%s there and %s on the others.",
                 is_stall               ? "a host stall, in which its GPU idles"
                 : part >= PART_IDLE    ? "its GPU's idle time"
                 : part == PART_COMPUTE ? "compute, spread over many kernels"
                                        : "copies that overlap no kernel",
                 words_duration(suspect->workload.part_ns[part]).text, suspect->a_step,
                 words_duration(part_elsewhere_ns(suspect, part)).text);
    finding->recommendation = memory_copy_text(
        is_stall ? "Find the host work that only this rank does, or does slowly (input, logging, "
                   "checkpoints, a shared core), and move it off the launching thread. A report on "
                   "its session says where it stalls."
        : part == PART_COMPUTE
            ? "Check this GPU for throttling or another process, and that the rank's share of the "
              "work is no larger."
            : "Report on this rank's session alone, and fix its first finding.");
}

static void explain(const struct suspect *suspect, struct finding *finding) {
    enum time_part worst = PARTS;
    double worst_ns = EXPLAINED_SHARE * suspect->member->late_ns;
    for (enum time_part part = 0; part < PARTS; part++) {
        double excess_ns = suspect->workload.part_ns[part] - part_elsewhere_ns(suspect, part);
        if (part != PART_NCCL && part != PART_IDLE + IDLE_UNKNOWN && excess_ns > worst_ns) {
            worst = part;
            worst_ns = excess_ns;
        }
    }
    if ((worst < PART_IDLE || worst == PARTS) && blame_operation(suspect, finding))
        return;
    if (worst != PARTS) {
        blame_part(suspect, worst, finding);
        return;
    }
    words_append(&finding->evidence, " No one cause was measured that accounts for it.");
    finding->recommendation = memory_copy_text("Record with --timing all, and compare this rank's "
                                               "session with another's by warpline diff.");
}

static struct finding describe(const struct survey *survey, const struct suspect *suspect,
                               size_t late_count) {
    const struct job_run *run = suspect->run;
    const struct job_member *member = suspect->member;
    double time_ns = run->mean.means[FIGURE_TIME].value, late_ns = fmin(member->late_ns, time_ns);
    char *label = identity_label(&member->identity);
    char *query = memory_check(sqlite3_mprintf(SQL_EVIDENCE_STRAGGLER, (int)run->number));
    struct finding finding = {
        .rule = "straggler",
        .ceiling_ns = late_ns * fmax(run->mean.steps, 1),
        .share = late_ns / time_ns,
        .severity = rule_severity(late_ns / time_ns),
        .example = member->identity.typical,
        .origin_ns = member->identity.origin_ns,
        .session_id = memory_copy_text(member->identity.id),
        .session_number = member->session_number,
        .query = memory_copy_text(query),
        .headline = memory_format("up to %s%s (%s)", words_duration(late_ns).text, suspect->a_step,
                                  words_share(late_ns / time_ns).text),
        .where = memory_copy_text(label),
    };
    if (survey->runs.count > 1)
        words_append(&finding.where, " of run %zu", run->number);
    words_append(&finding.evidence, "The others wait %s%s for %s%s%s, over %s.",
                 words_duration(late_ns).text, suspect->a_step, label,
                 member->identity.host ? " on " : "",
                 member->identity.host ? member->identity.host : "",
                 words_counted((double)member->matched, "matched collective").text);
    explain(suspect, &finding);
    if (late_count > 1)
        words_append(&finding.evidence, " They also wait for %s: the gain needs all to be fixed.",
                     words_counted((double)late_count - 1, "other rank").text);
    if (!finding.location)
        finding.location = memory_copy_text(label);
    sqlite3_free(query);
    free(label);
    return finding;
}

void rule_straggler(struct survey *survey, struct job_run *run) {
    size_t late_count = 0;
    ARRAY_EACH (member, run->members) {
        late_count += (*member)->is_late;
        if ((*member)->is_late && (!run->straggler || (*member)->late_ns > run->straggler->late_ns))
            run->straggler = *member;
    }
    if (!run->straggler)
        return;
    struct suspect suspect = {run, run->straggler, .a_step = run->has_steps ? " a step" : ""};
    struct summary_detail detail = survey_detail(survey, run->straggler);
    workload_add(&suspect.workload, run->has_steps ? &detail.step : &detail.run, 1, false);
    ARRAY_PUSH(survey->findings, describe(survey, &suspect, late_count));
    workload_clear(&suspect.workload);
    summary_detail_clear(&detail);
}
