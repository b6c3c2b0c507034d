#include "analyzer/text/abbreviations.h"

#include "analyzer/text/kernel_name.h"
#include "analyzer/text/long_word.h"
#include "analyzer/text/text.h"
#include "analyzer/text/width.h"
#include "support/macros.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

struct parsed_name {
    char *plain;
    struct name_terms terms;
    char *qualifiers; /* Its scope, and then its parameters. */
    bool is_template, is_one_word;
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
    /* As in "Torch-Compiled Region: 0/0", which is no path. */
    if (tail && !tail[strspn(tail, "/0123456789")])
        tail = NULL;
    return tail ? memory_format("..%s", tail) : abbreviate_middle(text, width);
}

static struct parsed_name parse(const char *name) {
    char *readable = kernel_name_readable(name);
    struct parsed_name parsed = {.plain = kernel_name_plain(readable),
                                 .terms = name_terms_of(readable)};
    size_t length = kernel_name_identifier_length(parsed.plain);
    parsed.is_template = length && parsed.plain[length] == '<' && parsed.terms.list.count;
    parsed.is_one_word = !parsed.plain[length];
    parsed.qualifiers = memory_format("%s%s", parsed.terms.scope, parsed.terms.parameters);
    free(readable);
    return parsed;
}

static void parsed_clear(struct parsed_name *parsed) {
    free(parsed->plain);
    free(parsed->qualifiers);
    name_terms_clear(&parsed->terms);
}

void abbreviations_add(struct abbreviations *set, const char *name) {
    bool added = false;
    memory_check(map_put(&set->short_names, name, strlen(name), sizeof(char *), &added));
    if (!added)
        return;
    struct parsed_name parsed = parse(name);
    if (parsed.is_template)
        long_template_add(&set->known, &parsed.terms);
    else if (parsed.is_one_word)
        long_word_add(&set->known.words, parsed.plain);
    if (parsed.is_template || parsed.is_one_word)
        siblings_add(&set->namesakes, parsed.plain, parsed.qualifiers);
    parsed_clear(&parsed);
}

static char *shorten(const struct abbreviations *set, const struct parsed_name *name,
                     size_t width) {
    if (name->is_one_word)
        return long_word_shorten(&set->known.words, name->plain, width);
    if (!name->is_template || width_of(name->plain) <= width)
        return abbreviate_middle(name->plain, width);
    char *bare = kernel_name_without_casts(name->plain);
    if (width_of(bare) <= width)
        return bare;
    free(bare);
    return long_template_shorten(&set->known, &name->terms, width);
}

/* The last of its namespaces in which it differs from a namesake, as "name::"; or "". */
static char *telling_scope(const char *scope, const bool *differences, size_t width) {
    const char *best = "";
    for (const char *at = scope; *at;) {
        size_t length = strcspn(at, ":");
        length += strspn(at + length, ":");
        best = siblings_differ_in(differences, (size_t)(at - scope), length) ? at : best;
        at += length;
    }
    char *whole = memory_format("%.*s%s", (int)strcspn(best, ":"), best, *best ? "::" : "");
    char *brief = abbreviate_middle(whole, width);
    free(whole);
    return brief;
}

/* With a namespace or its parameters, if only they tell it from another. */
static char *shorten_qualified(const struct abbreviations *set, const struct parsed_name *name,
                               size_t width) {
    const struct name_terms *terms = &name->terms;
    bool *differences = siblings_differences(&set->namesakes, name->plain, name->qualifiers);
    char *scope = telling_scope(terms->scope, differences, width / 2);
    bool is_overload =
        siblings_differ_in(differences, strlen(terms->scope) + 1, strlen(terms->parameters));
    size_t room = width - width_of(scope);
    size_t spare = room - MIN(room, width_of(name->plain));
    char *parameters =
        abbreviate_middle(is_overload ? terms->parameters : "", MAX(spare, room / 3));
    char *middle = shorten(set, name, room - width_of(parameters));
    char *text = memory_format("%s%s%s", scope, middle, parameters);
    free(middle);
    free(parameters);
    free(scope);
    free(differences);
    return text;
}

/* Frees the candidate, and returns the set's own copy unless another name has it. */
static const char *claim(struct abbreviations *set, char *candidate) {
    bool added = false;
    void *entry = memory_check(map_put(&set->taken, candidate, strlen(candidate), 0, &added));
    free(candidate);
    return added ? map_key(entry) : NULL;
}

const char *abbreviations_get(struct abbreviations *set, const char *name) {
    abbreviations_add(set, name);
    const char **known = map_get(&set->short_names, name, strlen(name));
    if (*known)
        return *known;
    struct parsed_name parsed = parse(name);
    *known = claim(set, shorten_qualified(set, &parsed, ABBREVIATION_WIDTH));
    if (!*known && width_of(name) <= ABBREVIATION_WIDTH)
        *known = claim(set, memory_copy_text(name));
    for (size_t number = 2; !*known; number++) {
        char *suffix = memory_format(" #%zu", number);
        char *stem = shorten(set, &parsed, ABBREVIATION_WIDTH - strlen(suffix));
        *known = claim(set, memory_format("%s%s", stem, suffix));
        free(stem);
        free(suffix);
    }
    parsed_clear(&parsed);
    return *known;
}

static char *narrowed(struct abbreviations *set, const char *name, size_t width) {
    const char *usual = abbreviations_get(set, name);
    if (width_of(usual) <= width)
        return memory_copy_text(usual);
    struct parsed_name parsed = parse(name);
    char *text = parsed.is_template || parsed.is_one_word ? shorten_qualified(set, &parsed, width)
                                                          : abbreviate_path(usual, width);
    parsed_clear(&parsed);
    return text;
}

char *abbreviations_narrow(struct abbreviations *set, const char *name, size_t width,
                           struct map *column) {
    const char *identity = abbreviations_get(set, name);
    char *text = narrowed(set, name, width);
    for (size_t number = 2;; number++) {
        const char **owner = memory_check(map_put(column, text, strlen(text), sizeof *owner, NULL));
        if (!*owner || *owner == identity) {
            *owner = identity;
            return text;
        }
        char *suffix = memory_format(" #%zu", number);
        char *stem = narrowed(set, name, width - MIN(width, strlen(suffix)));
        free(text);
        text = memory_format("%s%s", stem, suffix);
        free(stem);
        free(suffix);
    }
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
    siblings_clear(&set->known.words);
    siblings_clear(&set->known.instances);
    siblings_clear(&set->namesakes);
    map_clear(&set->short_names);
    map_clear(&set->taken);
}

char *abbreviate(const char *name) {
    struct abbreviations set = {0};
    char *brief = memory_copy_text(abbreviations_get(&set, name));
    abbreviations_clear(&set);
    return brief;
}
