#include "analyzer/ptx/parse/ptx_module.h"

static void add_file(struct unit *unit, struct lexer *lexer) {
    uint64_t number = lexer_take_integer(lexer);
    if (lexer->token.kind != TOKEN_STRING)
        return;
    struct token name = lexer_take(lexer), folder = {.text = ""};
    if (lexer->token.kind == TOKEN_STRING) {
        folder = name;
        name = lexer_take(lexer);
    }
    char **path = memory_check(map_put(&unit->files, &number, sizeof number, sizeof *path, NULL));
    free(*path);
    *path = memory_format("%.*s%s%.*s", (int)folder.length, folder.text, folder.length ? "/" : "",
                          (int)name.length, name.text);
}

static void add_function(struct unit *unit, struct lexer *lexer, const char *locator) {
    bool is_kernel = token_is(lexer_take(lexer), ".entry");
    struct function function = {unit, lexer->token.text, locator, is_kernel};
    struct token name = {0};
    int depth = 0;
    for (; lexer->token.kind != TOKEN_END && !token_is(lexer->token, "{"); lexer_take(lexer)) {
        if (lexer_accept(lexer, ".pragma"))
            lexer_take(lexer);
        else if (token_is(lexer->token, ";"))
            return;
        depth += token_is(lexer->token, "(") - token_is(lexer->token, ")");
        if (!depth && !name.length && lexer->token.kind == TOKEN_NAME)
            name = lexer->token;
    }
    lexer_skip_statement(lexer);
    if (name.length)
        *(struct function *)memory_check(
            map_put(&unit->functions, name.text, name.length, sizeof function, NULL)) = function;
}

static void add_variable(struct unit *unit, struct lexer *lexer) {
    struct declaration variable = declaration_take(lexer);
    if (variable.name.length)
        *(struct declaration *)memory_check(map_put(&unit->variables, variable.name.text,
                                                    variable.name.length, sizeof variable, NULL)) =
            variable;
    lexer_skip_statement(lexer);
}

static void index_unit(struct unit *unit, const char *text) {
    const char *locator = NULL;
    for (struct lexer lexer = lexer_start(text); lexer.token.kind != TOKEN_END;) {
        if (token_is(lexer.token, ".entry") || token_is(lexer.token, ".func"))
            add_function(unit, &lexer, locator);
        else if (lexer_accept(&lexer, ".loc"))
            locator = lexer.token.text;
        else if (lexer_accept(&lexer, ".file"))
            add_file(unit, &lexer);
        else if (token_is(lexer.token, "{"))
            lexer_skip_statement(&lexer);
        else if (declaration_starts(lexer.token))
            add_variable(unit, &lexer);
        else
            lexer_take(&lexer);
    }
}

struct ptx_module *ptx_module_open(const void *image, size_t size_bytes, int sm,
                                   struct error *error) {
    text_list texts = {0};
    if (!image_unpack(image, size_bytes, sm, &texts, error))
        return NULL;
    struct ptx_module *module = memory_zeroed(1, sizeof *module);
    *module = (struct ptx_module){texts, memory_zeroed(texts.count, sizeof *module->units)};
    for (size_t i = 0; i < texts.count; i++)
        index_unit(&module->units[i], texts.items[i]);
    return module;
}

int64_t ptx_module_steps(const struct ptx_module *module) {
    enum { BYTES_PER_STEP = 16 };
    size_t bytes = 0;
    ARRAY_EACH (text, module->texts)
        bytes += strlen(*text);
    return (int64_t)(bytes / BYTES_PER_STEP);
}

void ptx_module_close(struct ptx_module *module) {
    if (!module)
        return;
    for (struct unit *unit = module->units; unit < module->units + module->texts.count; unit++) {
        MAP_EACH (char *, path, &unit->files)
            free(*path);
        map_clear(&unit->files);
        map_clear(&unit->functions);
        map_clear(&unit->variables);
    }
    ARRAY_FREE_WITH_ITEMS(module->texts);
    free(module->units);
    free(module);
}

/* Backwards, since a linked cubin comes before the units that it was linked from, and their own
 * PTX has the better line information. */
const struct function *module_function(const struct ptx_module *module,
                                       const struct unit *preferred, struct token name) {
    const struct function *found =
        preferred ? map_get(&preferred->functions, name.text, name.length) : NULL;
    for (size_t i = module->texts.count; i && !found; i--)
        found = map_get(&module->units[i - 1].functions, name.text, name.length);
    return found;
}
