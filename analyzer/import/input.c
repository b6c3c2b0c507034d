#include "analyzer/import/input.h"

#include "analyzer/import/progress.h"
#include "analyzer/text/utf8.h"
#include "support/hash.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK_SIZE = 1 << 20, ZLIB_BUFFER_SIZE = 1 << 17 };

enum encoding { UTF8, UTF16_LITTLE, UTF16_BIG };

struct input_source {
    gzFile file;
    int64_t file_size; /* 0 for a pipe. */
    enum encoding encoding;
    uint32_t high_surrogate;
    uint64_t fingerprint;
    size_t chunks_read;
    unsigned char chunk[CHUNK_SIZE];
};

static char *convert_utf16(struct input_source *source, const unsigned char *from, size_t size,
                           char *end) {
    size_t high = source->encoding == UTF16_LITTLE;
    for (size_t i = 0; i + 1 < size; i += 2) {
        uint32_t unit = (uint32_t)from[i + high] << 8 | from[i + 1 - high];
        uint32_t first = source->high_surrogate;
        source->high_surrogate = unit >> 10 == 0xD800 >> 10 ? unit : 0;
        if (unit >> 10 == 0xDC00 >> 10)
            unit = first ? 0x10000 + ((first & 0x3FF) << 10 | (unit & 0x3FF)) : 0xFFFD;
        if (!source->high_surrogate)
            end = utf8_encode(end, unit);
    }
    return end;
}

/* Returns the size of the byte-order mark. With none, UTF-16 shows in the zeros of its ASCII. */
static size_t detect_encoding(struct input_source *source, size_t size) {
    const unsigned char *b = source->chunk;
    if (size < 4)
        return 0;
    if (memcmp(b, "\xEF\xBB\xBF", 3) == 0)
        return 3;
    bool marked = memcmp(b, "\xFF\xFE", 2) == 0 || memcmp(b, "\xFE\xFF", 2) == 0;
    if (marked)
        source->encoding = b[0] == 0xFF ? UTF16_LITTLE : UTF16_BIG;
    else if (b[0] && !b[1] && b[2] && !b[3])
        source->encoding = UTF16_LITTLE;
    else if (!b[0] && b[1] && !b[2] && b[3])
        source->encoding = UTF16_BIG;
    return marked ? 2 : 0;
}

static bool read_chunk(struct input *input, struct error *error) {
    struct input_source *source = input->source;
    int got = gzread(source->file, source->chunk, CHUNK_SIZE);
    int code = Z_OK;
    const char *cause = gzerror(source->file, &code);
    if (code == Z_ERRNO)
        return error_set(error, "%s: %s", input->path, strerror(errno));
    if (got < 0 || (code != Z_OK && code != Z_BUF_ERROR))
        return error_set(error, "%s: the gzip data is damaged before byte %lld (%s)", input->path,
                         (long long)gzoffset(source->file),
                         strchr(cause, ' ') ? strchr(cause, ' ') + 1 : cause);
    size_t size = got, skip = source->chunks_read++ ? 0 : detect_encoding(source, size);
    input->packed = !gzdirect(source->file);
    input->cut_off = code == Z_BUF_ERROR;
    input->ended = size < CHUNK_SIZE;
    source->fingerprint = hash_bytes(source->fingerprint, source->chunk, size);
    input->bytes = memory_resize(input->bytes, input->size + 2 * size + 4, 1);
    char *end = input->bytes + input->size;
    end = source->encoding == UTF8 ? mempcpy(end, source->chunk + skip, size - skip)
                                   : convert_utf16(source, source->chunk + skip, size - skip, end);
    *end = '\0';
    input->size = end - input->bytes;
    if (source->file_size && source->chunks_read > 1)
        progress_show("reading", (double)gzoffset(source->file) / (double)source->file_size);
    return true;
}

struct input *input_open(const char *path, struct error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        error_set(error, "%s: %s", path, strerror(errno));
        return NULL;
    }
    struct input *input = memory_zeroed(1, sizeof *input);
    *input = (struct input){path, .line = 1, .source = memory_zeroed(1, sizeof *input->source)};
    struct stat info;
    if (fstat(file, &info) == 0 && S_ISREG(info.st_mode))
        input->source->file_size = info.st_size;
    input->source->file = memory_check(gzdopen(file, "rb"));
    gzbuffer(input->source->file, ZLIB_BUFFER_SIZE);
    if (read_chunk(input, error))
        return input;
    input_close(input);
    return NULL;
}

bool input_advance(struct input *input, size_t used, struct error *error) {
    input->line = input_line(input, used);
    input->offset += (int64_t)used;
    input->size -= used;
    memmove(input->bytes, input->bytes + used, input->size + 1);
    return input->ended || read_chunk(input, error);
}

int64_t input_line(const struct input *input, size_t index) {
    int64_t line = input->line;
    const char *end = input->bytes + index;
    for (const char *at = input->bytes; (at = memchr(at, '\n', end - at)); at++)
        line++;
    return line;
}

uint64_t input_fingerprint(const struct input *input) {
    return input->source->fingerprint;
}

void input_close(struct input *input) {
    if (!input)
        return;
    gzclose(input->source->file);
    free(input->source);
    free(input->bytes);
    free(input);
}
