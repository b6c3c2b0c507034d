#include "analyzer/commands/command.h"

/* One line for each command. `X(name)` stands for `COMMAND_name`, defined in the file of its name.
 */
#define EACH_COMMAND(X)                                                                            \
    X(run) X(report) X(sql) X(analyze) X(diff) X(import) X(export) X(top) X(doctor)

#define DECLARE(name) extern const struct command COMMAND_##name;
#define ADDRESS(name) &COMMAND_##name,

EACH_COMMAND(DECLARE)

const struct command *const COMMANDS[] = {EACH_COMMAND(ADDRESS) NULL};
