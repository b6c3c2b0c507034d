#include "schema/codes.h"

#include "support/macros.h"

#include <string.h>

#define NAMED_CODE(constant, value, name) {constant, name},
#define DEFINE_CODES(tag) static const struct named_code tag##_codes[] = {CODES_##tag(NAMED_CODE)};
#define LIST_CODES(tag) {#tag, tag##_codes, COUNT_OF(tag##_codes)},

EACH_ENUMERATION(DEFINE_CODES)

const struct enumeration ENUMERATIONS[] = {EACH_ENUMERATION(LIST_CODES){NULL, NULL, 0}};

static const struct enumeration *enumeration_named(const char *name) {
    const struct enumeration *enumeration = ENUMERATIONS;
    while (enumeration->name && strcmp(enumeration->name, name) != 0)
        enumeration++;
    return enumeration;
}

const char *code_name(const char *enumeration, int64_t value) {
    const struct enumeration *found = enumeration_named(enumeration);
    for (size_t i = 0; i < found->count; i++)
        if (found->codes[i].value == value)
            return found->codes[i].name;
    return NULL;
}

int64_t code_value(const char *enumeration, const char *name) {
    const struct enumeration *found = enumeration_named(enumeration);
    for (size_t i = 0; name && i < found->count; i++)
        if (found->codes[i].name && strcmp(found->codes[i].name, name) == 0)
            return found->codes[i].value;
    return 0;
}
