/* Decodes a cubin's DWARF line programs, with NVIDIA's extension for inlined calls.
 * libdw knows neither the section that maps machine code to PTX nor a cubin's relocations. */
#pragma once

#include "analyzer/ptx/bytes.h"
#include "support/array.h"

struct line_row {
    uint32_t symbol; /* The function that `address` is relative to. */
    uint64_t address;
    uint32_t file; /* In `files`, from 1; 0 if none. */
    uint32_t line;
    uint32_t caller; /* The row that this one was inlined at, from 1; 0 if none. */
};

struct line_relocation {
    uint64_t offset, addend;
    uint32_t symbol;
};

/* A zeroed one is empty. The caller fills `relocations`. */
struct line_table {
    ARRAY(struct line_relocation) relocations;
    ARRAY(char *) files;
    ARRAY(struct line_row) rows;
};

/* Keeps the rows that come before any damage. */
void line_table_read(struct line_table *table, struct bytes section);

void line_table_free(struct line_table *table);
