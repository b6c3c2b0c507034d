#include "analyzer/tables/kernel_notes.h"

#include "analyzer/text/kernel_name.h"
#include "analyzer/text/text.h"
#include "analyzer/text/words.h"

#include <string.h>

char *kernel_notes_source_line(struct ptx_location location) {
    return location.file ? memory_format("%s:%u", basename(location.file), location.line) : NULL;
}

static void add_sentence(char **note, const char *start, const char *place) {
    words_append(note, "%s%s%s%s.", *note ? " " : "", start, place ? " at " : "",
                 place ? place : "");
}

static void note_first_site(char **note, const struct ptx_estimate *estimate, enum ptx_basis basis,
                            const char *text) {
    ARRAY_EACH (site, estimate->sites) {
        if (site->basis != basis)
            continue;
        char *place = kernel_notes_source_line(site->location);
        add_sentence(note, text, place);
        free(place);
        return;
    }
}

char *kernel_notes_limits(const struct kernel_profile *profile) {
    const struct ptx_estimate *estimate = profile->estimate;
    if (!estimate)
        return memory_format("No estimate: %s.", profile->no_estimate_reason);
    char *note = NULL;
    if (estimate->out_of_steps)
        add_sentence(&note, "Partial: the step budget ran out, so only ratios are given", NULL);
    note_first_site(&note, estimate, PTX_PARTIAL, "Partial: an instruction is not modelled");
    note_first_site(&note, estimate, PTX_DATA_DEPENDENT,
                    "Loaded data decides an address or a branch");
    if (estimate->relative_error > 0)
        words_append(&note, "%sBlocks differ, and %s of %s were evaluated: totals are +/- %s.",
                     note ? " " : "", words_count(estimate->blocks_evaluated).text,
                     words_count(estimate->blocks).text,
                     words_share(estimate->relative_error).text);
    return note;
}

char *kernel_notes_ncu_command(const struct trace *trace, const struct kernel_profile *profile) {
    char *kernel = kernel_name_key(profile->activity->name, NAME_FUNCTION);
    kernel[text_word_length(kernel)] = '\0'; /* The rest could mean something to a shell. */
    char *command = memory_format(
        "ncu --set full -k %s -c 10 --csv --page raw --log-file counters.csv %s", kernel,
        trace->info.is_recorded && trace->info.command ? trace->info.command : "PROGRAM");
    free(kernel);
    return command;
}
