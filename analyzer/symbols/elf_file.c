#include "analyzer/symbols/elf_file.h"

#include "support/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

Elf *elf_file_open(const char *path) {
    /* The path may come from someone else's session, and merely opening a device can act on it. */
    if (!file_is_regular(path))
        return NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    close(file);
    return elf;
}

static bool spells(const char *hexadecimal, const unsigned char *bytes, size_t size) {
    if (size == 0 || strlen(hexadecimal) != 2 * size)
        return false;
    for (size_t i = 0; i < size; i++) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", bytes[i]);
        if (strncasecmp(digits, hexadecimal + 2 * i, 2) != 0)
            return false;
    }
    return true;
}

/* libdw's own reader of build ids would link in all of libdwfl, and two more decompressors. */
bool elf_file_has_build_id(Elf *elf, const char *build_id) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        bool has_notes = gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE;
        Elf_Data *data = has_notes ? elf_getdata(section, NULL) : NULL;
        GElf_Nhdr note;
        for (size_t at = 0, name = 0, value = 0;
             data && (at = gelf_getnote(data, at, &note, &name, &value));) {
            const unsigned char *bytes = data->d_buf;
            if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
                memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
                return spells(build_id, bytes + value, note.n_descsz);
        }
    }
    return false;
}

const char *elf_file_section(Elf *elf, const char *name, size_t *size_bytes) {
    size_t names = 0;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *own =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        Elf_Data *data = own && strcmp(own, name) == 0 ? elf_getdata(section, NULL) : NULL;
        if (data) {
            *size_bytes = data->d_size;
            return data->d_buf;
        }
    }
    return NULL;
}

elf_functions elf_file_functions(Elf *elf, unsigned table_type) {
    elf_functions functions = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        bool is_table = gelf_getshdr(section, &header) && header.sh_type == table_type;
        Elf_Data *data = is_table ? elf_getdata(section, NULL) : NULL;
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && *name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
                symbol.st_shndx != SHN_UNDEF)
                ARRAY_PUSH(functions, (struct elf_function){name, symbol.st_value, symbol.st_size});
        }
    }
    return functions;
}
