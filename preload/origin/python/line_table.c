#include "preload/origin/python/line_table.h"

#include "support/macros.h"

enum {
    NO_LINE_IN_PAIRS = -128,
    FORM_SAME_LINE = 10, /* Forms up to this keep the line. The next two add 1 and 2. */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LINE = 15,
    STARTS_ENTRY = 0x80,
    NUMBER_GOES_ON = 0x40,
};

/* Each pair moves the offset, and then the line. */
static bool find_in_steps(const struct line_table *table, int64_t offset, int64_t *line) {
    int64_t start = 0;
    for (size_t at = 0; at + 2 <= table->size; at += 2) {
        const uint8_t *pair = table->bytes + at;
        start += pair[0];
        if (start > offset)
            break;
        *line += (int8_t)pair[1];
    }
    return true;
}

/* Each pair has the length of a span, and how its line differs from the last. */
static bool find_in_spans(const struct line_table *table, int64_t offset, int64_t *line) {
    int64_t end = 0;
    for (size_t at = 0; at + 2 <= table->size; at += 2) {
        const uint8_t *pair = table->bytes + at;
        bool has_line = (int8_t)pair[1] != NO_LINE_IN_PAIRS;
        *line += has_line ? (int8_t)pair[1] : 0;
        end += pair[0];
        if (end > offset) {
            *line = has_line ? *line : UNKNOWN;
            return true;
        }
    }
    return false;
}

/* Six bits to a byte, least first. The lowest bit of all is the sign. */
static int64_t read_signed(const struct line_table *table, size_t at) {
    int64_t number = 0;
    for (int shift = 0; at < table->size && shift < 36; shift += 6) {
        number |= (int64_t)(table->bytes[at] & (NUMBER_GOES_ON - 1)) << shift;
        if (!(table->bytes[at++] & NUMBER_GOES_ON))
            break;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* An entry's first byte has its form, and how many two-byte units it covers. */
static bool find_in_locations(const struct line_table *table, int64_t offset, int64_t *line) {
    int64_t end = 0;
    for (size_t at = 0; at < table->size;) {
        int form = table->bytes[at] >> 3 & 15;
        end += 2 * (int64_t)((table->bytes[at++] & 7) + 1);
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            *line += read_signed(table, at);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            *line += form - FORM_SAME_LINE;
        while (at < table->size && !(table->bytes[at] & STARTS_ENTRY))
            at++;
        if (end > offset) {
            *line = form == FORM_NO_LINE ? UNKNOWN : *line;
            return true;
        }
    }
    return false;
}

bool line_table_find(const struct line_table *table, int64_t offset, int64_t *line) {
    *line = table->first_line;
    if (offset < 0)
        return true;
    return table->minor == 9    ? find_in_steps(table, offset, line)
           : table->minor == 10 ? find_in_spans(table, offset, line)
                                : find_in_locations(table, offset, line);
}
