#include "analyzer/import/kineto/kineto_record.h"

#include "analyzer/import/read/decimal.h"
#include "support/hash.h"

#include <string.h>

bool kineto_record_is_event(const struct json_record *record) {
    return !record->section || strcmp(record->section, "traceEvents") == 0;
}

int64_t kineto_record_id(const struct json_record *event, const char *key) {
    const char *text = json_record_text(event, key);
    int64_t number = decimal_scaled(text, 0);
    if (!text || number != UNKNOWN)
        return number;
    const char *space = strrchr(text, ' ');
    number = space ? decimal_scaled(space + 1, 0) : UNKNOWN;
    return number != UNKNOWN ? number : (int64_t)(hash_bytes(0, text, strlen(text)) & INT32_MAX);
}
