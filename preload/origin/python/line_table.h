/* Decodes the three formats in which CPython maps bytecode to lines: those of 3.9, of 3.10, and of
 * later versions. Any bytes are safe to give. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct line_table {
    int minor; /* Of the Python version. */
    int first_line;
    const uint8_t *bytes;
    size_t size;
};

/* `offset` counts bytes of bytecode, and is negative before the first instruction. False if the
 * table ends before it. The line is UNKNOWN for an instruction that belongs to none. */
bool line_table_find(const struct line_table *table, int64_t offset, int64_t *line);
