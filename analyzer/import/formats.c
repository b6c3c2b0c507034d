#include "analyzer/import/formats.h"

#include "analyzer/import/import.h"
#include "analyzer/import/kineto/kineto.h"
#include "analyzer/import/ncu/ncu.h"
#include "analyzer/import/nsys/nsys.h"
#include "analyzer/import/read/file_reader.h"
#include "analyzer/text/text.h"
#include "support/file.h"

#include <string.h>
#include <sys/stat.h>

enum { SQLITE_HEADER_SIZE = 100 };

static const char SQLITE_MAGIC[] = "SQLite format 3";

/* Files that a command turns into one that can be read. "%1$s" is the file. */
static const struct {
    const char *magic, *what, *command;
} CONVERTIBLE[] = {
    {"NVIDIA Tegra Profiler Report", "an Nsight Systems report", "nsys export --type sqlite %1$s"},
    {"NVR", "an Nsight Compute report",
     "ncu --import %1$s --csv --page raw --print-units base > counters.csv"},
    {"\x28\xB5\x2F\xFD", "packed with zstd", "unzstd %1$s"},
    {"PK\x03\x04", "a zip archive or a workbook", "unzip %1$s (or save the sheet as CSV)"},
};

static bool mentions(const struct input *input, const char *text) {
    return memmem(input->bytes, input->size, text, strlen(text)) != NULL;
}

static bool is_json(const struct input *input) {
    char first = input->bytes[strspn(input->bytes, " \t\r\n")];
    return first == '{' || first == '[';
}

static bool refuse(const struct input *input, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(CONVERTIBLE); i++) {
        if (!text_starts_with(input->bytes, CONVERTIBLE[i].magic))
            continue;
        char *path = text_quote_path(input->path),
             *command = memory_format(CONVERTIBLE[i].command, path);
        error_set(error, "%s: this is %s; convert it first: %s", input->path, CONVERTIBLE[i].what,
                  command);
        free(path);
        free(command);
        return false;
    }
    if (!input->size)
        return error_set(error, "%s: the file is %s", input->path,
                         input->cut_off ? "gzip, cut off before its first byte" : "empty");
    size_t start = strspn(input->bytes, " \t\r\n");
    return error_set(error,
                     "%s: line %lld, byte %zu: not a session, a PyTorch trace (JSON), an Nsight "
                     "Systems export (SQLite) or Nsight Compute CSV",
                     input->path, (long long)input_line(input, start), start);
}

/* The size that a SQLite file's header claims, or 0. */
static int64_t claimed_size(const struct input *input) {
    const unsigned char *header = (const unsigned char *)input->bytes;
    if (input->size < SQLITE_HEADER_SIZE)
        return 0;
    int64_t page_size = header[16] << 8 | header[17] << 16, pages = 0;
    for (int i = 28; i < 32; i++)
        pages = pages << 8 | header[i];
    return pages * page_size;
}

/* Such a file may have lost the tables that would say whose it is. */
static bool is_cut_off_sqlite(const struct input *input) {
    struct stat info;
    return !input->packed && input->size >= SQLITE_HEADER_SIZE && stat(input->path, &info) == 0 &&
           info.st_size < claimed_size(input);
}

static bool read_sqlite(struct input *input, struct stage *stage, struct error *error) {
    if (input->packed || !file_is_regular(input->path))
        return error_set(error, "%s: SQLite cannot be read %s; put it in a plain file first",
                         input->path, input->packed ? "through gzip" : "from a pipe");
    if (session_recognise(input->path))
        return error_set(error, "%s: this is already a warpline session", input->path);
    int64_t size = claimed_size(input);
    while (input->size || !input->ended)
        if (!input_advance(input, input->size, error))
            return false;
    stage->cut_off = input->offset < size;
    return nsys_read(input->path, stage, error);
}

static bool read_any(struct input *input, struct stage *stage, struct error *error) {
    if (text_starts_with(input->bytes, SQLITE_MAGIC))
        return read_sqlite(input, stage, error);
    if (ncu_recognise(input))
        return ncu_read(input, stage, error);
    if (is_json(input))
        return kineto_read(input, stage, error);
    return refuse(input, error);
}

struct stage *formats_read(const char *path, struct error *error) {
    struct input *input = input_open(path, error);
    struct stage *stage = input ? stage_new(path, error) : NULL;
    if (stage && read_any(input, stage, error)) {
        stage_finish(stage);
        stage->fingerprint = input_fingerprint(input);
    } else {
        stage_free(stage);
        stage = NULL;
    }
    input_close(input);
    return stage;
}

bool import_recognise(const char *path) {
    struct error ignored;
    if (!file_is_regular(path) || session_recognise(path))
        return false;
    struct input *input = input_open(path, &ignored);
    if (!input)
        return false;
    bool known = text_starts_with(input->bytes, CONVERTIBLE[0].magic) ||
                 text_starts_with(input->bytes, CONVERTIBLE[1].magic);
    if (text_starts_with(input->bytes, SQLITE_MAGIC))
        known = is_cut_off_sqlite(input) || nsys_recognise(path);
    else if (ncu_recognise(input))
        known = true;
    else if (is_json(input))
        known = mentions(input, "\"traceEvents\"") || mentions(input, "\"ph\"") ||
                mentions(input, "\"deviceProperties\"");
    input_close(input);
    return known;
}
