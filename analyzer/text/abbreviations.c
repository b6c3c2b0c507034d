#include "analyzer/text/abbreviations.h"

#include "analyzer/text/kernel_name.h"
#include "analyzer/text/text.h"
#include "analyzer/text/width.h"
#include "support/macros.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

enum { SHORTEST_HINT = 3, HINTS_TRIED = 6, LEAST_BASE_WIDTH = 16 };

struct word_count {
    size_t names;     /* That hold it. */
    size_t last_name; /* The serial number of the last, so that each counts once. */
};

char *abbreviate_middle(const char *text, size_t width) {
    if (!text[width_head(text, width)])
        return memory_copy_text(text);
    size_t kept = width > 2 ? width - 2 : 0, head = (kept * 3 + 4) / 5;
    return memory_format("%.*s..%s", width_head(text, head), text, width_tail(text, kept - head));
}

char *abbreviate_path(const char *text, size_t width) {
    const char *tail =
        width_of(text) > width && width > 2 ? strchr(width_tail(text, width - 2), '/') : NULL;
    return tail ? memory_format("..%s", tail) : abbreviate_middle(text, width);
}

static void count_word(struct abbreviations *set, const char *word, size_t length) {
    if (length < SHORTEST_HINT)
        return;
    struct word_count *count =
        memory_check(map_put(&set->word_counts, word, length, sizeof *count, NULL));
    count->names += count->last_name != map_count(&set->short_names);
    count->last_name = map_count(&set->short_names);
}

/* A word too long to show, as generated kernels have, counts by its pieces too. */
void abbreviations_add(struct abbreviations *set, const char *name) {
    bool added = false;
    memory_check(map_put(&set->short_names, name, strlen(name), sizeof(char *), &added));
    for (size_t length = 0; added && *name; name += length ? length : 1) {
        length = text_word_length(name);
        count_word(set, name, length);
        for (size_t at = 0, piece = 0; length > ABBREVIATION_WIDTH && at < length;
             at += piece + 1) {
            for (piece = 0; at + piece < length && name[at + piece] != '_';)
                piece++;
            count_word(set, name + at, piece);
        }
    }
}

/* Words such as "float" or "128" say little, so they come after longer ones however rare. */
static size_t commonness(const struct abbreviations *set, const char *word, size_t length) {
    const struct word_count *count = map_get(&set->word_counts, word, length);
    bool says_little = length < 7 || strncmp(word, "unsigned", length) == 0 ||
                       strncmp(word, "operator", length) == 0;
    return (count ? count->names : 0) + (says_little ? map_count(&set->short_names) + 1 : 0);
}

/* Takes the rarest word out of the template arguments. NULL when none is left. */
static char *take_hint(const struct abbreviations *set, char *arguments) {
    const char *best = NULL;
    size_t best_length = 0, least = 0, length = 0;
    for (const char *at = arguments; *at; at += length ? length : 1) {
        length = text_word_length(at);
        size_t score = length >= SHORTEST_HINT ? commonness(set, at, length) : 0;
        if (length >= SHORTEST_HINT &&
            (!best || score < least ||
             (score == least && length > best_length && !strchr(arguments, '<')))) {
            best = at;
            best_length = length;
            least = score;
        }
    }
    if (!best)
        return NULL;
    char *hint = memory_format("%.*s", (int)best_length, best);
    for (char *at = arguments; (at = strstr(at, hint));)
        memset(at, ' ', best_length);
    return hint;
}

/* The hint is what tells it apart, so the base gives way first. */
static char *with_hint(const char *base, const char *hint, bool is_template) {
    size_t room = ABBREVIATION_WIDTH - strlen("<>"), base_width = width_of(base);
    char *inner = abbreviate_middle(hint, room - MIN(base_width, LEAST_BASE_WIDTH));
    bool is_cut = base_width + width_of(inner) > room;
    base_width = is_cut ? room - width_of(inner) - strlen("..") : base_width;
    char *text = memory_format(is_template ? "%.*s%s<%s>" : "%.*s%s%s..",
                               width_head(base, base_width), base, is_cut ? ".." : "", inner);
    free(inner);
    return text;
}

/* Frees the candidate, and returns the set's own copy unless another name has it. */
static const char *claim(struct abbreviations *set, char *candidate) {
    bool added = false;
    void *entry = memory_check(map_put(&set->taken, candidate, strlen(candidate), 0, &added));
    free(candidate);
    return added ? map_key(entry) : NULL;
}

/* The hint is a template argument, or else a late piece of a name such as gemm_f32_tile64x64_nt. */
static const char *claim_with_hint(struct abbreviations *set, const char *plain) {
    size_t base_length = strcspn(plain, "<");
    bool is_template = base_length > 0 && plain[base_length];
    if (!is_template && text_word_length(plain) <= ABBREVIATION_WIDTH)
        return NULL;
    char *base = memory_format("%.*s", (int)base_length, plain);
    char *words = memory_copy_text(
        plain +
        (is_template ? base_length : LEAST_BASE_WIDTH + strcspn(plain + LEAST_BASE_WIDTH, "_")));
    for (char *at = words; !is_template && (at = strchr(at, '_'));)
        *at = ' ';
    const char *claimed = NULL;
    char *hint = NULL;
    for (int i = 0; !claimed && i < HINTS_TRIED && (hint = take_hint(set, words)); i++) {
        claimed = claim(set, with_hint(base, hint, is_template));
        free(hint);
    }
    free(base);
    free(words);
    return claimed;
}

const char *abbreviations_get(struct abbreviations *set, const char *name) {
    abbreviations_add(set, name);
    const char **known = map_get(&set->short_names, name, strlen(name));
    if (*known)
        return *known;
    char *plain = kernel_name_plain(name);
    if (width_of(plain) > ABBREVIATION_WIDTH)
        *known = claim_with_hint(set, plain);
    if (!*known)
        *known = claim(set, abbreviate_middle(plain, ABBREVIATION_WIDTH));
    if (!*known && width_of(name) <= ABBREVIATION_WIDTH)
        *known = claim(set, memory_copy_text(name));
    for (size_t number = 2; !*known; number++) {
        char *suffix = memory_format(" #%zu", number);
        char *stem = abbreviate_middle(plain, ABBREVIATION_WIDTH - strlen(suffix));
        *known = claim(set, memory_format("%s%s", stem, suffix));
        free(stem);
        free(suffix);
    }
    free(plain);
    return *known;
}

void abbreviations_copy(struct abbreviations *into, const struct abbreviations *from) {
    MAP_EACH (const char *const, chosen, &from->short_names) {
        const char *name = map_key(chosen);
        abbreviations_add(into, name);
        if (*chosen)
            *(const char **)map_get(&into->short_names, name, strlen(name)) =
                claim(into, memory_copy_text(*chosen));
    }
}

void abbreviations_clear(struct abbreviations *set) {
    map_clear(&set->word_counts);
    map_clear(&set->short_names);
    map_clear(&set->taken);
}

char *abbreviate(const char *name) {
    struct abbreviations set = {0};
    char *brief = memory_copy_text(abbreviations_get(&set, name));
    abbreviations_clear(&set);
    return brief;
}
