#include "analyzer/commands/options.h"

#include "support/quantity.h"

#include <ctype.h>
#include <errno.h>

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

bool options_read_number(const struct arguments *arguments, const char *option, int64_t *number,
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

bool options_read_filter(const struct arguments *arguments, struct filter *filter,
                         struct error *error) {
    *filter = NO_FILTER;
    filter->range = arguments_get(arguments, "range", NULL);
    filter->kernel = arguments_get(arguments, "kernel", NULL);
    if (!read_duration(arguments, "since", &filter->since_ns, error) ||
        !read_duration(arguments, "until", &filter->until_ns, error) ||
        !read_duration(arguments, "every", &filter->every_ns, error) ||
        !options_read_number(arguments, "device", &filter->device, error))
        return false;
    if (filter->every_ns == 0)
        return error_set(error, "--every must be longer than 0");
    return filter->until_ns == UNKNOWN || filter->until_ns > filter->since_ns ||
           error_set(error, "--until must be later than --since");
}
