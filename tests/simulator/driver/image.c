#include "tests/simulator/driver/image.h"

#include <ctype.h>
#include <elf.h>
#include <fatbinary_section.h>
#include <lz4.h>
#include <string.h>
#include <zstd.h>

#define FATBIN_MAGIC 0xBA55ED50
#define SYMBOL_IS_KERNEL 0x10

enum { ENTRY_PTX = 1, ENTRY_ELF = 2, FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000 };

static uint64_t read_integer(const char *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

/* NULL if the image has that kernel already. */
static struct kernel_code *add_kernel(struct image *image, const char *name, size_t length) {
    ARRAY_EACH (kernel, image->kernels)
        if (strncmp(kernel->name, name, length) == 0 && !kernel->name[length])
            return NULL;
    ARRAY_PUSH(image->kernels, {.name = memory_check(strndup(name, length))});
    return &image->kernels.items[image->kernels.count - 1];
}

/* Places a variable such as ".param .align 8 .b8 name[24]" after `*end`, which it moves. */
static struct parameter place(const char *declaration, size_t *end) {
    size_t element = 1, count = 1, alignment = 0;
    bool is_pointer = false; /* Then ".align" concerns what it points to. */
    for (const char *at = declaration; *at && !strchr(",);", *at); at++) {
        if (strncmp(at, ".ptr", 4) == 0)
            is_pointer = true;
        else if (strncmp(at, ".align", 6) == 0 && !is_pointer)
            alignment = strtoul(at + 6, NULL, 10);
        else if (at[0] == '.' && strchr("busf", at[1]) && isdigit(at[2]))
            element = MAX(strtoul(at + 2, NULL, 10) / 8, 1);
        else if (at[0] == '[')
            count *= strtoul(at + 1, NULL, 10);
    }
    alignment = MAX(alignment, element);
    struct parameter placed = {roundup(*end, alignment), element * count};
    *end = placed.offset + placed.size;
    return placed;
}

static const char *find_before(const char *at, const char *end, const char *word) {
    return memmem(at, (size_t)(end - at), word, strlen(word));
}

static void read_entry(struct image *image, const char *name, const char *end) {
    name += strspn(name, " \t\r\n");
    struct kernel_code *kernel = add_kernel(image, name, strcspn(name, "({ \t\r\n"));
    if (!kernel)
        return;
    kernel->has_ptx = true;
    const char *body = find_before(name, end, "{") ?: end;
    size_t parameter_bytes = 0, shared_bytes = 0;
    for (const char *at = name; (at = find_before(at, body, ".param")); at++)
        ARRAY_PUSH(kernel->parameters, place(at, &parameter_bytes));
    for (const char *at = body; (at = find_before(at, end, ".shared ")); at++)
        if (isspace(at[-1]) && !find_before(at - 8, at, ".extern"))
            place(at, &shared_bytes);
    kernel->static_shared_bytes = (int)shared_bytes;
}

static void read_ptx(struct image *image, const char *text) {
    for (const char *entry = strstr(text, ".entry"), *next; entry; entry = next) {
        next = strstr(entry + 1, ".entry");
        read_entry(image, entry + strlen(".entry"), next ? next : strchr(entry, '\0'));
    }
}

static void read_debug_ptx(struct image *image, const char *bytes, size_t size) {
    char *text = memory_zeroed(size + 1, 1);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(bytes[i] ? bytes[i] : '\n');
    read_ptx(image, text);
    free(text);
}

static void read_symbols(struct image *image, const char *table, size_t size, const char *names) {
    for (size_t offset = 0; offset < size; offset += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, table + offset, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & SYMBOL_IS_KERNEL))
            add_kernel(image, names + symbol.st_name, strlen(names + symbol.st_name));
    }
}

static void read_cubin(struct image *image, const char *bytes) {
    Elf64_Ehdr header;
    memcpy(&header, bytes, sizeof header);
    Elf64_Shdr *sections = memory_zeroed(header.e_shnum, sizeof *sections);
    const Elf64_Shdr *end = sections + header.e_shnum;
    memcpy(sections, bytes + header.e_shoff, header.e_shnum * sizeof *sections);
    const char *names = bytes + sections[header.e_shstrndx].sh_offset;
    for (const Elf64_Shdr *section = sections; section < end; section++)
        if (strstr(names + section->sh_name, ".nv_debug_ptx_txt"))
            read_debug_ptx(image, bytes + section->sh_offset, section->sh_size);
    for (const Elf64_Shdr *section = sections; section < end; section++)
        if (section->sh_type == SHT_SYMTAB)
            read_symbols(image, bytes + section->sh_offset, section->sh_size,
                         bytes + sections[section->sh_link].sh_offset);
    free(sections);
}

/* The entry's payload, with a NUL after it, for the caller to free. NULL if it is damaged. */
static char *unpack(const char *entry) {
    const char *payload = entry + read_integer(entry + 4, 4);
    uint64_t flags = read_integer(entry + 40, 8), packed_size = read_integer(entry + 16, 4);
    uint64_t size = read_integer(entry + (flags & (FLAG_ZSTD | FLAG_LZ4) ? 56 : 8), 8);
    char *bytes = memory_zeroed(size + 1, 1);
    bool failed = false;
    if (flags & FLAG_ZSTD)
        failed = ZSTD_isError(ZSTD_decompress(bytes, size, payload, packed_size));
    else if (flags & FLAG_LZ4)
        failed = LZ4_decompress_safe(payload, bytes, (int)packed_size, (int)size) < 0;
    else
        memcpy(bytes, payload, size);
    if (failed)
        free(bytes);
    return failed ? NULL : bytes;
}

static void read_entries(struct image *image, const char *fatbin, uint64_t kind) {
    const char *entry = fatbin + read_integer(fatbin + 6, 2);
    for (const char *end = entry + read_integer(fatbin + 8, 8); entry < end;
         entry += read_integer(entry + 4, 4) + read_integer(entry + 8, 8)) {
        char *payload = read_integer(entry, 2) == kind ? unpack(entry) : NULL;
        if (payload)
            (kind == ENTRY_PTX ? read_ptx : read_cubin)(image, payload);
        free(payload);
    }
}

static void read_fatbin(struct image *image, const void *fatbin) {
    read_entries(image, fatbin, ENTRY_PTX);
    read_entries(image, fatbin, ENTRY_ELF);
}

static void read_wrapper(struct image *image, const __fatBinC_Wrapper_t *wrapper) {
    if (wrapper->version == FATBINC_LINK_VERSION)
        for (void **part = wrapper->filename_or_fatbins; part && *part; part++)
            read_fatbin(image, *part);
    read_fatbin(image, wrapper->data);
}

bool image_read(struct image *image, const void *bytes) {
    uint64_t magic = read_integer(bytes, strnlen(bytes, 4));
    if (magic == FATBINC_MAGIC)
        read_wrapper(image, bytes);
    else if (magic == FATBIN_MAGIC)
        read_fatbin(image, bytes);
    else if (strncmp(bytes, ELFMAG, SELFMAG) == 0)
        read_cubin(image, bytes);
    else if (strstr(bytes, ".version"))
        read_ptx(image, bytes);
    else
        return false;
    return true;
}

void image_free(struct image *image) {
    ARRAY_EACH (kernel, image->kernels) {
        memset(kernel->name, '?', strlen(kernel->name)); /* For whoever kept the pointer. */
        free(kernel->name);
        ARRAY_FREE(kernel->parameters);
    }
    ARRAY_FREE(image->kernels);
}
