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

struct table_line {
    int64_t line;      /* UNKNOWN for an instruction that belongs to none. */
    size_t used_bytes; /* How much of the table the answer depends on. */
};

/* `offset` counts bytes of bytecode, and is negative before the first instruction. False if the
 * table ends before it. */
bool line_table_find(const struct line_table *table, int64_t offset, struct table_line *found);
