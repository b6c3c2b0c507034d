/* Reads functions, inlined calls and source lines from a file's DWARF. */
#pragma once

#include "support/array.h"

#include <libelf.h>

/* One function at one address. Its texts last as long as the file is open; each may be NULL. */
struct source_frame {
    const char *symbol; /* Mangled where the file has that form. */
    const char *file;
    const char *folder; /* Where the compiler ran, if `file` is relative. */
    int line;           /* 0 if unknown. */
};

typedef ARRAY(struct source_frame) source_frames;

struct debug_info;

/* NULL if the file has none. `elf` must outlive the result. */
struct debug_info *debug_info_open(Elf *elf);
void debug_info_close(struct debug_info *info); /* Accepts NULL. */

/* Adds a frame for each function inlined at the address, innermost first, and last for the function
 * that holds them. Adds none if no function is described there. */
void debug_info_frames(struct debug_info *info, uint64_t address, source_frames *frames);
