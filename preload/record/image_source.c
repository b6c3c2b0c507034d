#include "preload/record/image_source.h"

#include "preload/record/descriptors.h"
#include "support/hash.h"

#include <elf.h>
#include <fatbinary_section.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Machine code is only of use when it carries PTX for debuggers, which libraries' does not. */
enum { KEPT_WHOLE_BYTES = 1 << 20, ENTRY_PTX = 1 };
static const uint32_t FATBIN_MAGIC = 0xBA55ED50;

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t payload_size;
};

struct entry_header {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t payload_size;
};

/* Reads no further than the first difference, since text may be shorter than a magic number. */
static bool starts_with(const void *code, const void *magic) {
    return strncmp(code, magic, sizeof(uint32_t)) == 0;
}

static uint64_t size_of(const void *code) {
    if (starts_with(code, &FATBIN_MAGIC)) {
        struct fatbin_header header;
        memcpy(&header, code, sizeof header);
        return header.header_size + header.payload_size;
    }
    if (starts_with(code, ELFMAG)) {
        Elf64_Ehdr header;
        memcpy(&header, code, sizeof header);
        return MAX(header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize,
                   header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize);
    }
    return strlen(code);
}

static uint64_t identity_of(const struct stat *info) {
    const int64_t facts[] = {(int64_t)info->st_dev, (int64_t)info->st_ino, info->st_size,
                             info->st_mtim.tv_sec, info->st_mtim.tv_nsec};
    return hash_bytes(0, facts, sizeof facts);
}

static bool name_file(struct image_source *source, const char *path, struct stat *info) {
    if (stat(path, info) != 0)
        return false;
    source->file_identity = identity_of(info);
    /* That link still leads to the program after it has been rebuilt. */
    source->path = strcmp(path, "/proc/self/exe") == 0 ? strdup(path) : realpath(path, NULL);
    return source->path != NULL;
}

struct search {
    const struct image_source *source;
    const char *path;
    uint64_t shift; /* From an address to an offset in the file. */
};

static int find_segment(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    struct search *search = data;
    for (const ElfW(Phdr) *s = library->dlpi_phdr; s < library->dlpi_phdr + library->dlpi_phnum;
         s++) {
        uint64_t start = library->dlpi_addr + s->p_vaddr;
        bool holds_all = s->p_type == PT_LOAD && !(s->p_flags & PF_W);
        for (int i = 0; holds_all && i < search->source->piece_count; i++) {
            const struct image_piece *piece = &search->source->pieces[i];
            holds_all = piece->start >= start && piece->start + piece->size <= start + s->p_filesz;
        }
        if (holds_all) {
            search->path = *library->dlpi_name ? library->dlpi_name : "/proc/self/exe";
            search->shift = s->p_offset - start;
            return 1;
        }
    }
    return 0;
}

bool image_source_locate(struct image_source *source, const void *code) {
    static const uint32_t WRAPPER_MAGIC = FATBINC_MAGIC;
    const void *const *prelinked = NULL;
    if (starts_with(code, &WRAPPER_MAGIC)) {
        const __fatBinC_Wrapper_t *wrapper = code;
        code = wrapper->data;
        if (wrapper->version == FATBINC_LINK_VERSION)
            prelinked = wrapper->filename_or_fatbins;
    }
    int count = 1;
    while (prelinked && prelinked[count - 1] && count < IMAGE_MOST_PIECES)
        count++;
    *source = (struct image_source){.piece_count = count,
                                    .pieces = calloc(count, sizeof *source->pieces)};
    if (!source->pieces)
        return false;
    for (int i = 0; i < count; i++) {
        const void *piece = i ? prelinked[i - 1] : code;
        source->pieces[i] = (struct image_piece){(uintptr_t)piece, size_of(piece)};
    }
    struct search search = {.source = source};
    struct stat info;
    if (dl_iterate_phdr(find_segment, &search) && name_file(source, search.path, &info))
        for (int i = 0; i < count; i++)
            source->pieces[i].start += search.shift;
    return true;
}

bool image_source_of_file(struct image_source *source, const char *path) {
    struct stat info;
    *source = (struct image_source){.piece_count = 1, .pieces = calloc(1, sizeof *source->pieces)};
    if (!source->pieces || !name_file(source, path, &info)) {
        image_source_clear(source);
        return false;
    }
    source->pieces->size = info.st_size;
    return true;
}

void image_source_clear(struct image_source *source) {
    free(source->path);
    free(source->pieces);
    *source = (struct image_source){0};
}

struct reader {
    int file; /* -1 reads memory. */
    unsigned char *bytes;
    size_t size;
    bool failed;
};

static bool peek(struct reader *reader, uint64_t start, void *out, size_t size) {
    if (reader->file < 0)
        memcpy(out, (const void *)(uintptr_t)start, size);
    else if (pread(reader->file, out, size, (off_t)start) != (ssize_t)size)
        reader->failed = true;
    return !reader->failed;
}

/* Appends a stretch of the source at a multiple of 8, after `header` if there is one. */
static void append(struct reader *reader, const struct fatbin_header *header, uint64_t start,
                   uint64_t size) {
    size_t at = roundup(reader->size, 8), header_size = header ? sizeof *header : 0;
    unsigned char *wider = size <= IMAGE_MOST_BYTES && at + header_size + size <= IMAGE_MOST_BYTES
                               ? realloc(reader->bytes, at + header_size + size + 1)
                               : NULL;
    if (!wider) {
        reader->failed = true;
        return;
    }
    memset(wider + reader->size, 0, at - reader->size);
    if (header)
        memcpy(wider + at, header, header_size);
    reader->bytes = wider;
    reader->size = at + header_size + size;
    peek(reader, start, wider + at + header_size, size);
}

static void append_piece(struct reader *reader, const struct image_piece *piece) {
    struct fatbin_header header = {0};
    if (piece->size <= KEPT_WHOLE_BYTES || !peek(reader, piece->start, &header, sizeof header) ||
        header.magic != FATBIN_MAGIC) {
        append(reader, NULL, piece->start, piece->size);
        return;
    }
    struct entry_header entry;
    for (uint64_t at = header.header_size; at + sizeof entry <= piece->size &&
                                           peek(reader, piece->start + at, &entry, sizeof entry);) {
        uint64_t size = entry.header_size + entry.payload_size;
        if (size < sizeof entry || size > piece->size - at)
            break;
        if (entry.kind == ENTRY_PTX)
            append(reader,
                   &(struct fatbin_header){FATBIN_MAGIC, header.version, sizeof header, size},
                   piece->start + at, size);
        at += size;
    }
}

void *image_source_read(const struct image_source *source, size_t *size) {
    struct reader reader = {.file = -1};
    struct stat info;
    if (source->path) {
        reader.file = descriptors_open(source->path, O_RDONLY | O_NONBLOCK, 0);
        reader.failed = reader.file < 0 || fstat(reader.file, &info) != 0 ||
                        identity_of(&info) != source->file_identity;
    }
    for (int i = 0; i < source->piece_count && !reader.failed; i++)
        append_piece(&reader, &source->pieces[i]);
    if (reader.file >= 0)
        descriptors_close(reader.file);
    *size = reader.size;
    if (!reader.failed)
        return reader.bytes;
    free(reader.bytes);
    return NULL;
}
