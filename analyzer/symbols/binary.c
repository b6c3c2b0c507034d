#include "analyzer/symbols/binary.h"

#include "analyzer/symbols/address_spans.h"
#include "analyzer/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <string.h>

struct binary {
    Elf *file, *debug_file; /* One may be NULL. */
    struct debug_info *debug_info;
    elf_functions symbols;
    span_list symbol_spans;
};

static Elf *open_matching(const char *path, const char *build_id) {
    Elf *elf = elf_file_open(path);
    if (elf && elf_file_has_build_id(elf, build_id))
        return elf;
    elf_end(elf);
    return NULL;
}

/* Looks where gdb does: under the system's debug folder, and beside the file by its debug link. */
static Elf *open_debug_file(Elf *file, const char *path, const char *build_id) {
    ARRAY(char *) places = {0};
    ARRAY_PUSH(places, memory_format("/usr/lib/debug/.build-id/%.2s/%s.debug", build_id,
                                     build_id + strnlen(build_id, 2)));
    GElf_Word checksum = 0;
    const char *link = file ? dwelf_elf_gnu_debuglink(file, &checksum) : NULL;
    if (link) {
        int folder = (int)(basename(path) - path);
        ARRAY_PUSH(places, memory_format("%.*s%s", folder, path, link));
        ARRAY_PUSH(places, memory_format("%.*s.debug/%s", folder, path, link));
        ARRAY_PUSH(places, memory_format("/usr/lib/debug%.*s%s", folder, path, link));
    }
    Elf *found = NULL;
    ARRAY_EACH (place, places) {
        found = found ? found : open_matching(*place, build_id);
        free(*place);
    }
    ARRAY_FREE(places);
    return found;
}

/* A symbol names only the addresses within its size. In a stripped file, the nearest symbol before
 * an address often belongs to another function. */
static bool read_symbols(struct binary *binary, Elf *elf, unsigned table_type) {
    binary->symbols = elf_file_functions(elf, table_type);
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct elf_function *symbol = &binary->symbols.items[i];
        if (symbol->size)
            ARRAY_PUSH(binary->symbol_spans,
                       (struct address_span){symbol->address, symbol->address + symbol->size, i});
    }
    address_spans_sort(&binary->symbol_spans);
    return binary->symbols.count;
}

struct binary *binary_open(const char *path, const char *build_id) {
    if (!build_id)
        return NULL;
    struct binary *binary = memory_zeroed(1, sizeof *binary);
    binary->file = open_matching(path, build_id);
    if (binary->file)
        binary->debug_info = debug_info_open(binary->file);
    if (!binary->debug_info)
        binary->debug_file = open_debug_file(binary->file, path, build_id);
    if (binary->debug_file)
        binary->debug_info = debug_info_open(binary->debug_file);
    if (!binary->file && !binary->debug_file) {
        binary_close(binary);
        return NULL;
    }
    if (!read_symbols(binary, binary->file, SHT_SYMTAB) &&
        !read_symbols(binary, binary->debug_file, SHT_SYMTAB))
        read_symbols(binary, binary->file, SHT_DYNSYM);
    return binary;
}

void binary_close(struct binary *binary) {
    if (!binary)
        return;
    ARRAY_FREE(binary->symbols);
    ARRAY_FREE(binary->symbol_spans);
    debug_info_close(binary->debug_info);
    elf_end(binary->debug_file);
    elf_end(binary->file);
    free(binary);
}

void binary_frames(struct binary *binary, uint64_t address, source_frames *frames) {
    size_t before = frames->count;
    if (binary && binary->debug_info)
        debug_info_frames(binary->debug_info, address, frames);
    if (frames->count == before)
        ARRAY_PUSH(*frames, (struct source_frame){0});
    /* DWARF gives a static function or a lambda only its bare name. Its symbol has the scope too.
     */
    const char **symbol = &frames->items[frames->count - 1].symbol;
    const struct address_span *span =
        binary ? address_spans_find(&binary->symbol_spans, address) : NULL;
    if (span && (!*symbol || strncmp(*symbol, "_Z", 2) != 0))
        *symbol = binary->symbols.items[span->item].name;
}

const char *binary_constants(struct binary *binary, size_t *size_bytes) {
    return binary ? elf_file_section(binary->file, ".rodata", size_bytes) : NULL;
}
