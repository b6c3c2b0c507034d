#include "analyzer/rules/finding.h"

#include <math.h>

static bool ranks_before(const struct finding *a, const struct finding *b) {
    return isnan(a->ceiling_ns) ? !isnan(b->ceiling_ns) : a->ceiling_ns > b->ceiling_ns;
}

void findings_rank(finding_list *findings) {
    for (size_t i = 1; i < findings->count; i++) {
        struct finding moving = findings->items[i];
        size_t at = i;
        for (; at > 0 && ranks_before(&moving, &findings->items[at - 1]); at--)
            findings->items[at] = findings->items[at - 1];
        findings->items[at] = moving;
    }
}

size_t findings_count_ceilings(const finding_list *findings) {
    size_t count = 0;
    ARRAY_EACH (finding, *findings)
        count += !isnan(finding->ceiling_ns);
    return count;
}

struct finding finding_copy(const struct finding *finding) {
    struct finding copy = *finding;
#define COPY(field) copy.field = memory_copy_text(finding->field);
    EACH_FINDING_TEXT(COPY)
    return copy;
}

void finding_clear(struct finding *finding) {
#define FREE(field) free(finding->field);
    EACH_FINDING_TEXT(FREE)
    *finding = (struct finding){0};
}

void findings_clear(finding_list *findings) {
    ARRAY_EACH (finding, *findings)
        finding_clear(finding);
    ARRAY_FREE(*findings);
}
