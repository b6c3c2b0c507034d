#include "preload/cuda/image_code.h"

#include "preload/base/descriptors.h"
#include "schema/fatbin.h"
#include "support/macros.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SMALL_FATBIN_BYTES = 1 << 20, MAX_UNPACKED_BYTES = 64 << 20 };

enum cubin_content { CUBIN_HAS_PTX, CUBIN_HAS_NONE, CUBIN_NOT_EXAMINED };

struct image_reader {
    int file; /* -1 reads memory. */
    bool examines_cubins;
    unsigned char *bytes;
    size_t size;
    bool failed, may_have_missed_ptx;
};

/* An entry of a fat binary, and where its header is. */
struct found_entry {
    uint64_t start;
    struct fatbin_entry header;
};

static bool peek(struct image_reader *reader, uint64_t start, void *out, size_t size) {
    if (reader->file < 0)
        memcpy(out, (const void *)(uintptr_t)start, size);
    else if (pread(reader->file, out, size, (off_t)start) != (ssize_t)size)
        reader->failed = true;
    return !reader->failed;
}

static void append(struct image_reader *reader, uint64_t start, uint64_t size) {
    unsigned char *wider = size <= IMAGE_MAX_BYTES - reader->size
                               ? realloc(reader->bytes, reader->size + size + FATBIN_ALIGNMENT)
                               : NULL;
    if (!wider) {
        reader->failed = true;
        return;
    }
    reader->bytes = wider;
    peek(reader, start, wider + reader->size, size);
    reader->size += size;
}

/* Returns where the next piece starts. `append` has left room for the padding. */
static size_t align(struct image_reader *reader) {
    while (reader->size % FATBIN_ALIGNMENT && !reader->failed)
        reader->bytes[reader->size++] = 0;
    return reader->size;
}

/* The name is in the cubin's table of section names if the section exists. */
static bool carries_ptx(const void *cubin, size_t size) {
    return memmem(cubin, size, CUBIN_PTX_SECTION, strlen(CUBIN_PTX_SECTION)) != NULL;
}

static enum cubin_content examine(struct image_reader *reader, const struct found_entry *cubin) {
    const struct fatbin_entry *entry = &cubin->header;
    bool is_compressed = entry->flags & FATBIN_COMPRESSED;
    uint64_t size = is_compressed ? entry->unpacked_bytes : entry->payload_bytes;
    if (!reader->examines_cubins || entry->payload_bytes > IMAGE_MAX_BYTES ||
        size > MAX_UNPACKED_BYTES)
        return CUBIN_NOT_EXAMINED;
    void *payload = malloc(entry->payload_bytes + 1);
    void *unpacked = is_compressed ? malloc(size + 1) : NULL;
    enum cubin_content content = CUBIN_NOT_EXAMINED;
    if (payload &&
        peek(reader, cubin->start + entry->header_bytes, payload, entry->payload_bytes) &&
        (!is_compressed || (unpacked && fatbin_decompress(entry, payload, unpacked))))
        content =
            carries_ptx(is_compressed ? unpacked : payload, size) ? CUBIN_HAS_PTX : CUBIN_HAS_NONE;
    free(payload);
    free(unpacked);
    return content;
}

/* Takes the first entry off `rest`. */
static bool take_entry(struct image_reader *reader, struct image_piece *rest,
                       struct found_entry *entry) {
    struct fatbin_entry *header = &entry->header;
    if (rest->size < sizeof *header || !peek(reader, rest->start, header, sizeof *header))
        return false;
    if (header->header_bytes < sizeof *header || header->header_bytes > rest->size ||
        header->payload_bytes > rest->size - header->header_bytes) {
        reader->may_have_missed_ptx = true;
        return false;
    }
    entry->start = rest->start;
    rest->start += header->header_bytes + header->payload_bytes;
    rest->size -= header->header_bytes + header->payload_bytes;
    return true;
}

/* A fat binary's cubins were all built with the same flags, so only the smallest is examined. */
static bool wants_cubins(struct image_reader *reader, struct image_piece entries) {
    struct found_entry entry, smallest = {0};
    for (struct image_piece rest = entries; take_entry(reader, &rest, &entry);)
        if (entry.header.kind == FATBIN_CUBIN &&
            (!smallest.start || entry.header.payload_bytes < smallest.header.payload_bytes))
            smallest = entry;
    enum cubin_content content = smallest.start ? examine(reader, &smallest) : CUBIN_HAS_NONE;
    if (content == CUBIN_HAS_NONE)
        return false;
    reader->may_have_missed_ptx = true;
    if (content == CUBIN_NOT_EXAMINED)
        return entries.size <= SMALL_FATBIN_BYTES;
    return reader->size + sizeof(struct fatbin_header) + entries.size <= IMAGE_MAX_BYTES;
}

static void append_fatbin(struct image_reader *reader, uint64_t start,
                          struct fatbin_header header) {
    struct image_piece rest = {start + header.header_bytes, header.payload_bytes};
    bool with_cubins = wants_cubins(reader, rest);
    size_t header_at = align(reader);
    append(reader, start, sizeof header);
    for (struct found_entry entry; !reader->failed && take_entry(reader, &rest, &entry);)
        if (entry.header.kind == FATBIN_PTX || (entry.header.kind == FATBIN_CUBIN && with_cubins))
            append(reader, entry.start, rest.start - entry.start);
    if (reader->failed)
        return;
    header.header_bytes = sizeof header;
    header.payload_bytes = reader->size - header_at - sizeof header;
    memcpy(reader->bytes + header_at, &header, sizeof header);
    if (!header.payload_bytes)
        reader->size = header_at;
}

static void append_text_or_cubin(struct image_reader *reader, struct image_piece piece) {
    size_t at = align(reader);
    append(reader, piece.start, piece.size);
    if (!reader->failed && reader->examines_cubins && piece.size >= SELFMAG &&
        memcmp(reader->bytes + at, ELFMAG, SELFMAG) == 0 &&
        !carries_ptx(reader->bytes + at, piece.size))
        reader->size = at;
}

static bool starts_with_fatbin(struct image_reader *reader, struct image_piece piece,
                               struct fatbin_header *header) {
    return piece.size >= sizeof *header && peek(reader, piece.start, header, sizeof *header) &&
           header->magic == FATBIN_MAGIC && header->header_bytes >= sizeof *header &&
           header->header_bytes <= piece.size &&
           header->payload_bytes <= piece.size - header->header_bytes;
}

/* A file, or a copy of separately compiled code, may hold several fat binaries in a row. */
static void append_piece(struct image_reader *reader, struct image_piece rest) {
    struct fatbin_header header;
    if (!starts_with_fatbin(reader, rest, &header)) {
        append_text_or_cubin(reader, rest);
        return;
    }
    do {
        append_fatbin(reader, rest.start, header);
        uint64_t size = roundup(header.header_bytes + header.payload_bytes, FATBIN_ALIGNMENT);
        rest = (struct image_piece){rest.start + size, rest.size - MIN(size, rest.size)};
    } while (starts_with_fatbin(reader, rest, &header));
}

static struct image_code read_pieces(const struct image_source *source,
                                     struct image_reader reader) {
    for (int i = 0; i < source->piece_count && !reader.failed; i++)
        append_piece(&reader, source->pieces[i]);
    if (!reader.failed && reader.size)
        return (struct image_code){.bytes = reader.bytes, .size = reader.size};
    free(reader.bytes);
    return (struct image_code){.has_no_ptx = !reader.failed && !reader.may_have_missed_ptx};
}

struct image_code image_code_select(const struct image_source *source) {
    int file = source->path ? image_source_open(source) : -1;
    struct image_code code = read_pieces(
        source, (struct image_reader){
                    .file = file, .examines_cubins = true, .failed = source->path && file < 0});
    if (file >= 0)
        descriptors_close(file);
    return code;
}

struct image_code image_code_copy(const struct image_source *source) {
    return read_pieces(source, (struct image_reader){.file = -1});
}
