/* Opens ELF files and reads what identifies them. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* NULL unless this is a readable, regular ELF file. It holds no descriptor; close with `elf_end`.
 */
Elf *elf_file_open(const char *path);

/* Whether the file has this build id, given in hexadecimal. */
bool elf_file_has_build_id(Elf *elf, const char *build_id);

/* The first section of a type, such as SHT_DYNSYM, and its header; or NULL. */
Elf_Scn *elf_file_section(Elf *elf, unsigned type, GElf_Shdr *header);
