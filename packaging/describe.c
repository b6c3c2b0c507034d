/* Writes the manual page and the shells' completions from the tables of commands.
 *
 * Usage: describe FOLDER */
#include "analyzer/commands/command.h"
#include "packaging/warpline.1.in.h"
#include "packaging/warpline.bash.h"
#include "packaging/warpline.zsh.h"
#include "schema/settings.h"

#include <string.h>

#define COMMAND_EACH(name)                                                                         \
    for (const struct command *const *at_ = COMMANDS, *(name) = *at_; (name); (name) = *++at_)

static void put_roff(const char *text, FILE *out) {
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == '\n') && strchr(".'", *at))
            fputs("\\&", out);
        const char *escape = *at == '\\'   ? "\\e"
                             : *at == '-'  ? "\\-"
                             : *at == '\'' ? "\\(aq"
                                           : NULL;
        if (escape)
            fputs(escape, out);
        else
            fputc(*at, out);
    }
}

/* Frees `text`. */
static void put_roff_line(char *text, FILE *out) {
    put_roff(text, out);
    fputc('\n', out);
    free(text);
}

static void put_manual_option(const struct command_option *option, FILE *out) {
    fputs(".TP\n\\fB", out);
    if (option->letter)
        fprintf(out, "\\-%c, ", option->letter);
    fputs("\\-\\-", out);
    put_roff(option->name, out);
    fprintf(out, "\\fR \\fI%s\\fR\n", option->value ? option->value : "");
    put_roff_line(memory_format("%s.", option->help), out);
}

static void put_manual(FILE *out) {
    COMMAND_EACH (command) {
        fputs(".SS ", out);
        put_roff_line(memory_format("warpline %s [OPTION...] %s", command->name, command->operands),
                      out);
        put_roff_line(memory_format("%s.\n%s", command->summary, command->details), out);
        command_options options = command_list_options(command);
        ARRAY_EACH (option, options)
            put_manual_option(*option, out);
        ARRAY_FREE(options);
        fputs(".PP\n.EX\n", out);
        put_roff_line(memory_copy_text(command->example), out);
        fputs(".EE\n", out);
    }
    fputs(".SH ENVIRONMENT\nThe recorder reads these, also under a plain LD_PRELOAD.\n", out);
#define PUT(field, option, variable, value, help)                                                  \
    fputs(".TP\n.B " variable "\n", out);                                                          \
    put_roff_line(memory_copy_text("As run --" option "."), out);
    EACH_SETTING(PUT)
}

/* One line for each command and each option: its command, name, value and help, between colons. */
static void put_table(FILE *out) {
    COMMAND_EACH (command) {
        fprintf(out, ":%s:%s:%s\n", command->name, command->runs_program ? "PROGRAM" : "",
                command->summary);
        command_options options = command_list_options(command);
        ARRAY_EACH (each, options) {
            const struct command_option *option = *each;
            const char *value = option->value ? option->value : "";
            fprintf(out, "%s:--%s:%s:%s\n", command->name, option->name, value, option->help);
            if (option->letter)
                fprintf(out, "%s:-%c:%s:%s\n", command->name, option->letter, value, option->help);
        }
        ARRAY_FREE(options);
    }
}

/* Copies a template, with what `put` writes in place of its marked line. */
static bool write_file(const char *folder, const char *name, const char *template,
                       void (*put)(FILE *)) {
    static const char MARK[] = "@COMMANDS@\n";
    const char *mark = strstr(template, MARK);
    char *path = memory_format("%s/%s", folder, name);
    FILE *out = fopen(path, "w");
    if (out) {
        fwrite(template, 1, (size_t)(mark - template), out);
        put(out);
        fputs(mark + strlen(MARK), out);
    }
    bool ok = out && fclose(out) == 0;
    if (!ok)
        perror(path);
    free(path);
    return ok;
}

int main(int argc, char **argv) {
    return !(argc == 2 && write_file(argv[1], "warpline.1", WARPLINE_1_IN, put_manual) &&
             write_file(argv[1], "warpline.bash", WARPLINE_BASH, put_table) &&
             write_file(argv[1], "_warpline", WARPLINE_ZSH, put_table));
}
