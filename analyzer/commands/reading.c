#include "analyzer/commands/reading.h"

#include "support/file.h"
#include "support/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

const struct command_option FILTER_OPTIONS[] = {
    {"since", 0, "TIME", "Only operations that start this long into a session, such as 2s"},
    {"until", 0, "TIME", "Only operations that start before this"},
    {"range", 0, "NAME", "Only operations launched in this range; * is a wildcard"},
    {"device", 0, "NUMBER", "Only this device"},
    {"kernel", 0, "TEXT", "Only operations whose name holds this text, or matches it with *"},
    {"every", 0, "TIME", "A snapshot for each interval of this length"},
    {0},
};

static bool read_duration(const struct arguments *arguments, const char *option,
                          int64_t *duration_ns, struct error *error) {
    const char *text = arguments_get(arguments, option, NULL);
    return !text || quantity_duration_ns(text, duration_ns, error) ||
           error_prefix(error, "--%s", option);
}

bool reading_number(const struct arguments *arguments, const char *option, int64_t *number,
                    struct error *error) {
    const char *text = arguments_get(arguments, option, NULL);
    if (!text)
        return true;
    char *end = NULL;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return (isdigit((unsigned char)text[0]) && !*end && !errno) ||
           error_set(error, "--%s takes a whole number, not '%s'", option, text);
}

bool reading_filter(const struct arguments *arguments, struct filter *filter, struct error *error) {
    *filter = NO_FILTER;
    filter->range = arguments_get(arguments, "range", NULL);
    filter->kernel = arguments_get(arguments, "kernel", NULL);
    if (!read_duration(arguments, "since", &filter->since_ns, error) ||
        !read_duration(arguments, "until", &filter->until_ns, error) ||
        !read_duration(arguments, "every", &filter->every_ns, error) ||
        !reading_number(arguments, "device", &filter->device, error))
        return false;
    if (filter->every_ns == 0)
        return error_set(error, "--every must be longer than 0");
    return filter->until_ns == UNKNOWN || filter->until_ns > filter->since_ns ||
           error_set(error, "--until must be later than --since");
}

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
    table_clear(&writer.page);
    return ok;
}
