#include "analyzer/report/code_notes.h"

#include "analyzer/kernel/remarks.h"
#include "analyzer/text/words.h"

/* Profiles with something in common, and the one of them that took longest. */
struct affected {
    size_t count;
    const struct kernel_profile *longest;
};

static void affect(struct affected *affected, const struct kernel_profile *profile) {
    if (!affected->count++)
        affected->longest = profile;
}

static void add_note(text_list *notes, struct analysis *analysis, struct affected affected,
                     const char *lack) {
    if (!affected.count)
        return;
    const char *name = affected.longest->launches.activity->name;
    char *cause = remarks_note(affected.longest);
    char *command = remarks_ncu_command(analysis, affected.longest);
    ARRAY_PUSH(*notes,
               memory_format("Coalescing is %s for %s%s %s. %s To measure it, run `%s` and "
                             "then `warpline import counters.csv --into SESSION`.",
                             lack, words_counted((double)affected.count, "kernel shape").text,
                             affected.count > 1 ? ", above all" : ", of",
                             abbreviations_get(&analysis->abbreviations, name), cause, command));
    free(cause);
    free(command);
}

void code_notes_add(text_list *notes, struct analysis *analysis) {
    if (!analysis->is_recorded)
        return;
    const struct profiles *profiles = profiles_of(analysis);
    struct affected unavailable = {0}, incomplete = {0};
    ARRAY_EACH (profile, profiles->all) {
        const struct ptx_estimate *estimate = (*profile)->estimate;
        if ((*profile)->measured)
            continue;
        if (!estimate)
            affect(&unavailable, *profile);
        else if (estimate->totals[PTX_GLOBAL_LOAD].basis ||
                 estimate->totals[PTX_GLOBAL_STORE].basis)
            affect(&incomplete, *profile);
    }
    add_note(notes, analysis, unavailable, "unavailable");
    add_note(notes, analysis, incomplete, "partial or data-dependent");
    if (profiles->patterns.shapes_passed_over)
        ARRAY_PUSH(*notes,
                   memory_format(
                       "The step budget for evaluating code ran out before the %s that "
                       "took least time. Choose kernels with --kernel to reach them.",
                       words_counted((double)profiles->patterns.shapes_passed_over, "shape").text));
}
