#include "analyzer/commands/output.h"

#include "support/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool output_begin(struct output *output, const char *path, const struct inputs *inputs,
                  struct error *error) {
    *output = (struct output){NULL, path && strcmp(path, "-") != 0 ? path : NULL};
    if (output->path && (inputs_hold(inputs, path) || session_recognise(path)))
        return error_set(error, "%s: will not overwrite a session or a trace", path);
    char *spool = memory_format("%s/warpline-XXXXXX", file_temporary_folder());
    int file = mkstemp(spool);
    if (file >= 0) {
        unlink(spool);
        output->stream = memory_check(fdopen(file, "w+"));
    } else {
        error_set(error, "%s: %s (set TMPDIR to a writable folder)", file_temporary_folder(),
                  strerror(errno));
    }
    free(spool);
    return output->stream;
}

static bool deliver(FILE *spool, const char *path, struct error *error) {
    if (fflush(spool) != 0 || ferror(spool))
        return error_set(error, "%s: %s", file_temporary_folder(), strerror(errno));
    FILE *target = path ? fopen(path, "we") : stdout;
    bool ok = target && fseek(spool, 0, SEEK_SET) == 0;
    char buffer[1 << 16];
    for (size_t size; ok && (size = fread(buffer, 1, sizeof buffer, spool));)
        ok = fwrite(buffer, 1, size, target) == size;
    if (target && (path ? fclose(target) : fflush(target)) != 0)
        ok = false;
    return ok || error_set(error, "%s: %s", path ? path : "standard output", strerror(errno));
}

bool output_end(struct output *output, bool ok, struct error *error) {
    if (!output->stream)
        return false;
    ok = ok && deliver(output->stream, output->path, error);
    fclose(output->stream);
    output->stream = NULL;
    return ok;
}

bool output_rows(FILE *out, struct query *query, enum row_format format, struct error *error) {
    struct row_writer writer = rows_begin(query_columns(query), format, out);
    for (const struct value *row; !ferror(out) && (row = query_next(query));)
        rows_write(&writer, row);
    bool ok = query_check(query, error);
    if (ok) {
        rows_end(&writer);
        fputs(format == ROWS_JSON ? "\n" : "", out);
    }
    rows_abandon(&writer);
    return ok;
}
