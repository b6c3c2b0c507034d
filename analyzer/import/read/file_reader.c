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

struct file_reader_state {
    gzFile unpacker;   /* Passes other files through. */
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

/* iconv's name for the file's encoding, or NULL for UTF-8. Every format starts with ASCII, which
 * in UTF-16 has a zero in every other byte. */
static const char *utf16_encoding(const char *bytes, size_t size) {
    if (starts_with(bytes, size, "\xFF\xFE") || starts_with(bytes, size, "\xFE\xFF"))
        return "UTF-16";
    if (size < 4 || !bytes[0] == !bytes[1] || !bytes[0] != !bytes[2] || !bytes[1] != !bytes[3])
        return NULL;
    return bytes[0] ? "UTF-16LE" : "UTF-16BE";
}

static bool open_converter(struct file_reader *file, const char *encoding, struct error *error) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return error_set(error, "%s: the file is UTF-16, which this system cannot convert: %s",
                         file->path, strerror(errno));
    file->state->from_utf16 = converter;
    return true;
}

static bool append_converted(struct file_reader *file, size_t size, struct error *error) {
    struct file_reader_state *state = file->state;
    char *from = state->raw, *end = file->bytes + file->size;
    size_t room = MOST_GROWTH * size;
    bool is_valid =
        iconv(state->from_utf16, &from, &size, &end, &room) != (size_t)-1 || errno == EINVAL;
    file->size = end - file->bytes;
    if (!is_valid)
        return error_set(error, "%s: line %lld: not valid UTF-16", file->path,
                         (long long)file_reader_line(file, file->size));
    state->unconverted = size;
    memmove(state->raw, from, size);
    return true;
}

/* Appends the first `size` raw bytes to the window. */
static bool append_text(struct file_reader *file, size_t size, struct error *error) {
    struct file_reader_state *state = file->state;
    bool is_first = state->chunks_read++ == 0;
    const char *encoding = is_first ? utf16_encoding(state->raw, size) : NULL;
    if (encoding && !open_converter(file, encoding, error))
        return false;
    file->bytes = memory_resize(file->bytes, file->size + MOST_GROWTH * size + 1, 1);
    if (!state->from_utf16) {
        size_t skip = is_first && starts_with(state->raw, size, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
        memcpy(file->bytes + file->size, state->raw + skip, size - skip);
        file->size += size - skip;
    } else if (!append_converted(file, size, error)) {
        return false;
    }
    file->bytes[file->size] = '\0';
    return true;
}

static bool read_chunk(struct file_reader *file, struct error *error) {
    struct file_reader_state *state = file->state;
    char *chunk = state->raw + state->unconverted;
    int got = gzread(state->unpacker, chunk, CHUNK_SIZE);
    int code = Z_OK;
    const char *cause = gzerror(state->unpacker, &code);
    if (code == Z_ERRNO)
        return error_set(error, "%s: %s", file->path, strerror(errno));
    if (got < 0 || (code != Z_OK && code != Z_BUF_ERROR))
        return error_set(error, "%s: the gzip data is damaged before byte %lld (%s)", file->path,
                         (long long)gzoffset(state->unpacker),
                         strchr(cause, ' ') ? strchr(cause, ' ') + 1 : cause);
    size_t size = got;
    file->is_gzip = !gzdirect(state->unpacker);
    file->cut_off = code == Z_BUF_ERROR;
    file->ended = size < CHUNK_SIZE;
    state->fingerprint = hash_bytes(state->fingerprint, chunk, size);
    if (!append_text(file, state->unconverted + size, error))
        return false;
    if (state->file_size && state->chunks_read > 1)
        progress_show("reading", (double)gzoffset(state->unpacker) / (double)state->file_size);
    return true;
}

struct file_reader *file_reader_open(const char *path, struct error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        error_set(error, "%s: %s", path, strerror(errno));
        return NULL;
    }
    struct file_reader *file = memory_zeroed(1, sizeof *file);
    *file = (struct file_reader){path, .line = 1, .state = memory_zeroed(1, sizeof *file->state)};
    struct stat info;
    if (fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode))
        file->state->file_size = info.st_size;
    file->state->unpacker = memory_check(gzdopen(descriptor, "rb"));
    gzbuffer(file->state->unpacker, ZLIB_BUFFER_SIZE);
    if (read_chunk(file, error))
        return file;
    file_reader_close(file);
    return NULL;
}

bool file_reader_advance(struct file_reader *file, size_t used, struct error *error) {
    file->line = file_reader_line(file, used);
    file->offset += (int64_t)used;
    file->size -= used;
    memmove(file->bytes, file->bytes + used, file->size + 1);
    return file->ended || read_chunk(file, error);
}

int64_t file_reader_line(const struct file_reader *file, size_t index) {
    int64_t line = file->line;
    const char *end = file->bytes + index;
    for (const char *at = file->bytes; (at = memchr(at, '\n', end - at)); at++)
        line++;
    return line;
}

uint64_t file_reader_fingerprint(const struct file_reader *file) {
    return file->state->fingerprint;
}

void file_reader_close(struct file_reader *file) {
    if (!file)
        return;
    gzclose(file->state->unpacker);
    if (file->state->from_utf16)
        iconv_close(file->state->from_utf16);
    free(file->state);
    free(file->bytes);
    free(file);
}
