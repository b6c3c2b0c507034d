/* Calls failed, or a sticky error struck. */
#include "analyzer/analysis/failures.h"
#include "analyzer/rules/queries.sql.h"
#include "analyzer/rules/reads.sql.h"
#include "analyzer/rules/rule.h"

#include <math.h>
#include <string.h>

static const char *advice_for(const struct failure_group *group) {
    if (strstr(group->error, "OUT_OF_MEMORY") || strstr(group->error, "MemoryAllocation"))
        return "Use less memory or free it sooner, and see what else holds the device's memory "
               "(nvidia-smi).";
    if (strstr(group->error, "NO_DEVICE") || strstr(group->error, "NoDevice"))
        return "Run it where a GPU is visible: check nvidia-smi, CUDA_VISIBLE_DEVICES and the "
               "container's devices.";
    if (strstr(group->error, "CONTEXT_IS_DESTROYED") || strstr(group->error, "ContextIsDestroyed"))
        return "Make this call before cudaDeviceReset or cuCtxDestroy. One that comes from an exit "
               "handler, after the work is done, is harmless.";
    if (strstr(group->api, "Launch"))
        return "The kernel did not run. Check its block size, grid and shared memory against the "
               "device's limits, and call cudaGetLastError after each launch.";
    return "Check this call's arguments, and make sure that the program handles its result.";
}

/* A failure that loses work or memory matters more than a failed query. */
static const char *severity_of(const struct failure_group *group) {
    static const char *const WORK[] = {"launch", "memcpy", "memset", "alloc", "init", "load"};
    if (group->recovered == group->count)
        return "low";
    for (size_t i = 0; i < COUNT_OF(WORK); i++)
        if (strcasestr(group->api, WORK[i]))
            return "high";
    return "medium";
}

static struct words times(int64_t count) {
    return count == 1 ? (struct words){"once"} : words_counted((double)count, "time");
}

static struct words when(const struct rule_context *context, int64_t moment_ns) {
    return words_duration((double)MAX(moment_ns - context->analysis->lifetime.start_ns, 0));
}

static void report_failure(struct rule_context *context, const struct failure_group *group) {
    struct finding finding = {
        .location = memory_copy_text(group->location ? group->location : group->api),
        .ceiling_ns = NAN,
        .severity = severity_of(group),
        .evidence = memory_format("%s failed %s with %s", group->api, times(group->count).text,
                                  group->error),
        .recommendation = memory_copy_text(advice_for(group)),
        .query = rule_query(context, SQL_EVIDENCE_FAILURES, group->error),
        .example = {UNKNOWN, group->first_ns, group->first_ns},
    };
    if (group->message)
        words_append(&finding.evidence, " (%s)", group->message);
    words_append(&finding.evidence, ", first %s into the run.",
                 when(context, group->first_ns).text);
    if (group->recovered)
        words_append(&finding.evidence, " The thread's next such call succeeded %s.",
                     times(group->recovered).text);
    rule_report(context, finding);
}

static void append_result(struct analysis *analysis, char **text, int64_t result) {
    sqlite3_stmt *row =
        session_query(analysis->session, SQL_RESULT_TEXT, VALUES(value_integer(result)));
    while (session_step(analysis->session, row))
        words_append(text, "%s", column_text(row, 0));
}

/* After a sticky error every call fails, so only the first says anything. */
static void report_sticky(struct rule_context *context, const struct failure_group *seen,
                          const struct operation *suspect, size_t suspects) {
    struct finding finding = {
        .ceiling_ns = NAN,
        .recommendation =
            memory_copy_text("Run it under compute-sanitizer to get the faulting line, or with "
                             "CUDA_LAUNCH_BLOCKING=1 to narrow the suspects to one."),
        .query = suspect ? rule_query(context, SQL_EVIDENCE_UNFINISHED)
                         : rule_query(context, SQL_EVIDENCE_FAILURES, seen->error),
        .example = suspect ? example_of(suspect)
                           : (struct example){UNKNOWN, seen->first_ns, seen->first_ns},
    };
    if (seen) {
        words_append(&finding.evidence,
                     "%s spoiled the context. %s reported it %s into the run%s%s.", seen->error,
                     seen->api, when(context, seen->first_ns).text, seen->location ? ", in " : "",
                     seen->location ? seen->location : "");
    } else {
        append_result(context->analysis, &finding.evidence, suspect->result);
        words_append(&finding.evidence, " spoiled the context, and no call has reported it.");
    }
    if (suspect) {
        const char *where = location_of(suspect->site->caller, suspect->site->range);
        finding.location = memory_copy_text(suspect->site->activity->name);
        finding.is_kernel = true;
        words_append(&finding.evidence, " %s had not been seen to finish; the earliest is %s%s%s.",
                     words_counted((double)suspects, "suspect operation").text,
                     rule_name(context, finding.location), where ? ", from " : "",
                     where ? where : "");
    } else {
        finding.location = memory_copy_text(seen->location ? seen->location : seen->api);
    }
    rule_report(context, finding);
}

void rule_error(struct rule_context *context) {
    const struct failures *failures = analysis_failures(context->analysis);
    const struct failure_group *sticky = NULL;
    const struct operation *suspect = NULL;
    size_t suspects = 0;
    ARRAY_EACH (group, failures->groups)
        sticky = !sticky && group->is_sticky ? group : sticky;
    ARRAY_EACH (op, context->analysis->untimed)
        if (op->flags & OPERATION_SUSPECT && !suspects++)
            suspect = op;
    if (sticky || suspect)
        report_sticky(context, sticky, suspect, suspects);
    for (int recovered = 0; recovered <= 1; recovered++)
        ARRAY_EACH (group, failures->groups)
            if (!group->is_sticky && (group->recovered == group->count) == recovered)
                report_failure(context, group);
}
