/* The options of the commands that read sessions. */
#pragma once

#include "analyzer/commands/command.h"
#include "analyzer/input/inputs.h"

/* --since --until --range --device --kernel --every */
extern const struct command_option FILTER_OPTIONS[];

bool options_read_filter(const struct arguments *arguments, struct filter *filter,
                         struct error *error);

/* Reads a whole number from 0 up. Leaves `number` as it is when the option was not given. */
bool options_read_number(const struct arguments *arguments, const char *option, int64_t *number,
                         struct error *error);
