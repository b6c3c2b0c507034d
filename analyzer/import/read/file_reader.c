#include "analyzer/import/read/file_reader.h"

#include "analyzer/import/read/progress.h"
#include "support/hash.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK_SIZE = 1 << 20, ZLIB_BUFFER_SIZE = 1 << 17 };
enum { LARGEST_CHARACTER_SIZE = 4, MOST_GROWTH = 2 /* From UTF-16 to UTF-8. */ };

static const char UTF8_MARK[] = "\xEF\xBB\xBF";

struct input_source {
    gzFile file;
    int64_t file_size; /* 0 for a pipe. */
    uint64_t fingerprint;
    size_t chunks_read;
    iconv_t from_utf16; /* NULL for UTF-8. */
    size_t unconverted; /* Bytes at the start of `raw`: a character that the last chunk cut. */
    char raw[LARGEST_CHARACTER_SIZE + CHUNK_SIZE];
};

static bool starts_with(const char *bytes, size_t size, const char *mark) {
    return size >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

static bool open_converter(struct input *input, struct error *error) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return error_set(error, "%s: the file is UTF-16, which this system cannot convert: %s",
                         input->path, strerror(errno));
    input->source->from_utf16 = converter;
    return true;
}

static bool append_converted(struct input *input, size_t size, struct error *error) {
    struct input_source *source = input->source;
    char *from = source->raw, *end = input->bytes + input->size;
    size_t room = MOST_GROWTH * size;
    bool is_valid =
        iconv(source->from_utf16, &from, &size, &end, &room) != (size_t)-1 || errno == EINVAL;
    input->size = end - input->bytes;
    if (!is_valid)
        return error_set(error, "%s: line %lld: not valid UTF-16", input->path,
                         (long long)input_line(input, input->size));
    source->unconverted = size;
    memmove(source->raw, from, size);
    return true;
}

/* Appends the first `size` raw bytes to the window. A byte-order mark names their encoding. */
static bool append_text(struct input *input, size_t size, struct error *error) {
    struct input_source *source = input->source;
    bool is_first = source->chunks_read++ == 0;
    bool starts_utf16 = is_first && (starts_with(source->raw, size, "\xFF\xFE") ||
                                     starts_with(source->raw, size, "\xFE\xFF"));
    if (starts_utf16 && !open_converter(input, error))
        return false;
    input->bytes = memory_resize(input->bytes, input->size + MOST_GROWTH * size + 1, 1);
    if (!source->from_utf16) {
        size_t skip = is_first && starts_with(source->raw, size, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
        memcpy(input->bytes + input->size, source->raw + skip, size - skip);
        input->size += size - skip;
    } else if (!append_converted(input, size, error)) {
        return false;
    }
    input->bytes[input->size] = '\0';
    return true;
}

static bool read_chunk(struct input *input, struct error *error) {
    struct input_source *source = input->source;
    char *chunk = source->raw + source->unconverted;
    int got = gzread(source->file, chunk, CHUNK_SIZE);
    int code = Z_OK;
    const char *cause = gzerror(source->file, &code);
    if (code == Z_ERRNO)
        return error_set(error, "%s: %s", input->path, strerror(errno));
    if (got < 0 || (code != Z_OK && code != Z_BUF_ERROR))
        return error_set(error, "%s: the gzip data is damaged before byte %lld (%s)", input->path,
                         (long long)gzoffset(source->file),
                         strchr(cause, ' ') ? strchr(cause, ' ') + 1 : cause);
    size_t size = got;
    input->packed = !gzdirect(source->file);
    input->cut_off = code == Z_BUF_ERROR;
    input->ended = size < CHUNK_SIZE;
    source->fingerprint = hash_bytes(source->fingerprint, chunk, size);
    if (!append_text(input, source->unconverted + size, error))
        return false;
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
    if (input->source->from_utf16)
        iconv_close(input->source->from_utf16);
    free(input->source);
    free(input->bytes);
    free(input);
}
