/* Opens ELF files and reads what identifies them. */
#pragma once

#include "support/array.h"

#include <gelf.h>
#include <stdbool.h>

/* NULL unless this is a readable, regular ELF file. Close it with `elf_end`. It holds no
 * descriptor. */
Elf *elf_file_open(const char *path);

/* Whether the file has this build id, given in hexadecimal. */
bool elf_file_has_build_id(Elf *elf, const char *build_id);

/* The bytes of a section, which last while the file is open. NULL if there are none. Accepts NULL.
 */
const char *elf_file_section(Elf *elf, const char *name, size_t *size_bytes);

struct elf_function {
    const char *name; /* Lasts while the file is open. */
    uint64_t address, size;
};

typedef ARRAY(struct elf_function) elf_functions;

/* The functions defined in SHT_SYMTAB or SHT_DYNSYM. The caller frees the array. Accepts NULL. */
elf_functions elf_file_functions(Elf *elf, unsigned table_type);
