#include "analyzer/ptx/parse/source_lines.h"

#include <fnmatch.h>

struct position {
    uint64_t file, line, column;
};

struct resolved {
    struct ptx_location innermost, outermost;
};

/* The toolkit's headers, wherever it is installed, and those of the system and of Triton. */
static bool is_library_header(const char *path) {
    static const char *const patterns[] = {
        "/usr/include/*",     "*/cuda/include/*", "*/cuda-[0-9]*/include/*", "*-linux/include/*",
        "*/bin/../include/*", "*/include/cccl/*", "*/nvidia/*/include/*",    "*/triton/language/*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], path, 0) == 0)
            return true;
    return false;
}

static struct position take_position(struct lexer *lexer) {
    struct position position;
    position.file = lexer_take_integer(lexer);
    position.line = lexer_take_integer(lexer);
    position.column = lexer_take_integer(lexer);
    return position;
}

static struct ptx_location locate(const struct unit *unit, struct position position) {
    char *const *path = map_get(&unit->files, &position.file, sizeof position.file);
    return path && position.line ? (struct ptx_location){*path, (uint32_t)position.line}
                                 : (struct ptx_location){0};
}

/* The call that `inlined_at` names, or else the one that led to this function. */
static struct resolved take_caller(const struct locator *locator, const struct unit *unit,
                                   struct lexer *lexer) {
    struct resolved caller = {locator->caller, locator->kernel_line};
    while (lexer_accept(lexer, ",")) {
        if (lexer_accept(lexer, "inlined_at")) {
            struct position position = take_position(lexer);
            const struct resolved *seen = map_get(&locator->seen, &position, sizeof position);
            struct ptx_location location = locate(unit, position);
            caller = seen ? *seen : (struct resolved){location, location};
        } else if (lexer_accept(lexer, "function_name")) {
            lexer_take(lexer);
            if (lexer_accept(lexer, "+"))
                lexer_take(lexer);
        }
    }
    return caller;
}

void locator_take(struct locator *locator, struct builder *builder, struct lexer *lexer) {
    struct position position = take_position(lexer);
    struct ptx_location here = locate(builder->unit, position);
    struct resolved resolved = take_caller(locator, builder->unit, lexer);
    if (!resolved.innermost.file || (here.file && !is_library_header(here.file)))
        resolved.innermost = here;
    if (!resolved.outermost.file)
        resolved.outermost = here;
    *(struct resolved *)memory_check(
        map_put(&locator->seen, &position, sizeof position, sizeof resolved, NULL)) = resolved;
    builder->location = resolved.innermost;
    builder->kernel_location = resolved.outermost;
}
