#include "analyzer/commands/command.h"
#include "analyzer/run/diagnosis.h"
#include "schema/settings.h"

enum { EXIT_PROBLEM = 1 };

static const struct command_option OPTIONS[] = {
    {"output", 'o', "DIR", "Check this folder for sessions (default " SETTINGS_DEFAULT_OUTPUT ")"},
    {0},
};

static int run_doctor(const struct arguments *arguments, struct error *error) {
    if (arguments->operand_count) {
        error_set(error, "doctor takes no argument such as '%s' (see warpline doctor --help)",
                  arguments->operands[0]);
        return EXIT_BAD_INPUT;
    }
    struct settings settings;
    struct error wrong_setting;
    enum health health = HEALTH_GOOD;
    if (!settings_read(&settings, &wrong_setting))
        health = diagnosis_say(HEALTH_PROBLEM, "settings", "Correct that variable, or unset it.",
                               "%s", wrong_setting.message);
    health |= diagnosis_check_recorder();
    health |= diagnosis_check_unwinder();
    health |= diagnosis_check_folder(arguments_get(arguments, "output", settings.output));
    health |= diagnosis_check_variables();
    health |= diagnosis_check_driver();
    puts(health & HEALTH_PROBLEM   ? "\nRecording will fail here until each problem is mended."
         : health & HEALTH_WARNING ? "\nRecording can work here, within the limits above."
                                   : "\nFound nothing in the way of recording.");
    return health & HEALTH_PROBLEM ? EXIT_PROBLEM : EXIT_DONE;
}

const struct command COMMAND_doctor = {
    .name = "doctor",
    .operands = "",
    .summary = "Say why recording would fail or miss work here",
    .details =
        "Checks the recorder, call stacks, the output folder, conflicting variables, the driver\n"
        "and the coverage of its entry points, and says how to mend each. Run it where the\n"
        "program will run. Exits with 1 if there is a problem; a warning is not one.",
    .example = "srun warpline doctor -o /scratch/profile",
    .options = {OPTIONS},
    .run = run_doctor,
};
