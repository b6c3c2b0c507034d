#include "analyzer/text/abbreviations.h"

#include "support/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { SHORTEST_HINT = 3, HINTS_TRIED = 6, LEAST_HINT_WIDTH = 20 };

struct word_count {
    size_t names;     /* That hold it. */
    size_t last_name; /* The serial number of the last, so that each counts once. */
};

static size_t word_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

/* Drops the return type, every namespace and the parameters. */
static char *simplify(const char *name) {
    static const char VOID[] = "void ", ANONYMOUS[] = "(anonymous namespace)::";
    char *plain = memory_zeroed(strlen(name) + 1, 1), *end = plain;
    name += strncmp(name, VOID, strlen(VOID)) == 0 ? strlen(VOID) : 0;
    for (int depth = 0; *name;) {
        size_t length = word_length(name);
        if (strncmp(name, ANONYMOUS, strlen(ANONYMOUS)) == 0) {
            name += strlen(ANONYMOUS);
        } else if (length && strncmp(name + length, "::", 2) == 0) {
            name += length + 2;
        } else if (length) {
            end = mempcpy(end, name, length);
            name += length;
        } else if (*name == '(' && depth == 0 && end > plain && end[-1] != ' ') {
            break;
        } else {
            depth += (*name == '<') - (*name == '>');
            if (*name != ' ' || name[1] != '>')
                *end++ = *name;
            name++;
        }
    }
    if (end > plain || !*name)
        return plain;
    free(plain);
    return memory_copy_text(name);
}

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

char *abbreviate_middle(const char *text, size_t width) {
    size_t length = strlen(text);
    if (length <= width)
        return memory_copy_text(text);
    size_t kept = width > 2 ? width - 2 : 0, head = (kept * 3 + 4) / 5;
    const char *tail = text + length - (kept - head);
    while (head > 0 && continues_character(text[head]))
        head--;
    while (continues_character(*tail))
        tail++;
    return memory_format("%.*s..%s", (int)head, text, tail);
}

void abbreviations_add(struct abbreviations *set, const char *name) {
    bool added = false;
    memory_check(map_put(&set->short_names, name, strlen(name), sizeof(char *), &added));
    for (size_t length = 0; added && *name; name += length ? length : 1) {
        length = word_length(name);
        if (length < SHORTEST_HINT)
            continue;
        struct word_count *count =
            memory_check(map_put(&set->word_counts, name, length, sizeof *count, NULL));
        count->names += count->last_name != map_count(&set->short_names);
        count->last_name = map_count(&set->short_names);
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
        length = word_length(at);
        size_t score = length >= SHORTEST_HINT ? commonness(set, at, length) : 0;
        if (length >= SHORTEST_HINT && (!best || score < least)) {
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

static char *with_hint(const char *base, const char *hint) {
    size_t room = ABBREVIATION_WIDTH - strlen("<>");
    size_t beside_base = room > strlen(base) ? room - strlen(base) : 0;
    char *inner =
        abbreviate_middle(hint, beside_base > LEAST_HINT_WIDTH ? beside_base : LEAST_HINT_WIDTH);
    char *outer = abbreviate_middle(base, room - strlen(inner));
    char *text = memory_format("%s<%s>", outer, inner);
    free(inner);
    free(outer);
    return text;
}

/* Frees the candidate, and returns the set's own copy unless another name has it. */
static const char *claim(struct abbreviations *set, char *candidate) {
    bool added = false;
    void *entry = memory_check(map_put(&set->taken, candidate, strlen(candidate), 0, &added));
    free(candidate);
    return added ? map_key(entry) : NULL;
}

static const char *claim_with_hint(struct abbreviations *set, const char *plain) {
    char *base = memory_copy_text(plain), *arguments = strchr(base, '<');
    const char *claimed = NULL;
    if (arguments && arguments > base) {
        *arguments++ = '\0';
        char *hint = NULL;
        for (int i = 0; !claimed && i < HINTS_TRIED && (hint = take_hint(set, arguments)); i++) {
            claimed = claim(set, with_hint(base, hint));
            free(hint);
        }
    }
    free(base);
    return claimed;
}

const char *abbreviations_get(struct abbreviations *set, const char *name) {
    abbreviations_add(set, name);
    const char **known = map_get(&set->short_names, name, strlen(name));
    if (*known)
        return *known;
    char *plain = simplify(name);
    if (strlen(plain) > ABBREVIATION_WIDTH)
        *known = claim_with_hint(set, plain);
    if (!*known)
        *known = claim(set, abbreviate_middle(plain, ABBREVIATION_WIDTH));
    if (!*known && strlen(name) <= ABBREVIATION_WIDTH)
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
