#include "analyzer/symbols/user_frame.h"

#include "analyzer/symbols/binary.h"
#include "analyzer/symbols/library_code.h"
#include "support/demangle.h"

#include <string.h>

/* Replaces `frames` with the functions at one return address, innermost first. */
static void expand(const struct stack_frame *frame, struct binary_cache *cache,
                   source_frames *frames) {
    frames->count = 0;
    /* The return address may belong to the next line, or even to the next function. */
    binary_frames(binary_cache_get(cache, frame->module, frame->build_id),
                  (uint64_t)frame->address - 1, frames);
}

/* Names the runtime call, and returns how many frames lie at or inside it. The runtime is whatever
 * called the driver: libcudart.so, or a static copy in the program, which has no line numbers. */
static size_t skip_runtime(const stack_frames *stack, struct binary_cache *cache, char **api) {
    size_t skipped = 0;
    const char *module = stack->items[0].module;
    bool is_shared = module && library_code_is_runtime_file(module);
    source_frames frames = {0};
    for (size_t i = 0; i < stack->count && module && stack->items[i].module; i++) {
        /* The runtime calls itself through the C library, as by pthread_once. */
        if (strcmp(stack->items[i].module, module) != 0) {
            if (stack->items[i].is_library)
                continue;
            break;
        }
        expand(&stack->items[i], cache, &frames);
        const struct source_frame *outer = &frames.items[frames.count - 1];
        char *name = is_shared || !outer->file ? library_code_runtime_call(outer->symbol) : NULL;
        if (name) {
            free(*api);
            *api = name;
            skipped = i + 1;
        }
        /* In a static runtime, the first public name is the call. Any other name is the user's
         * code. */
        if (!is_shared && outer->symbol && (name || !library_code_is_function(outer)))
            break;
    }
    ARRAY_FREE(frames);
    return skipped;
}

/* Without the suffix of a compiler's clone, such as ".constprop.0". */
static char *demangled_name(const char *symbol, char *(*demangler)(const char *)) {
    char *plain = memory_check(strndup(symbol, strcspn(symbol, ".")));
    char *name = demangler(plain);
    if (!name)
        return plain;
    free(plain);
    return name;
}

static bool is_kernel(const char *symbol, const struct map *kernels) {
    char *name = demangled_name(symbol, demangle);
    bool found = map_get(kernels, name, strlen(name));
    free(name);
    return found;
}

static void describe(struct resolved_site *site, const struct stack_frame *frame,
                     const struct source_frame *source) {
    site->module = memory_copy_text(frame->module);
    site->address = frame->address;
    if (source->symbol)
        site->function = demangled_name(source->symbol, demangle_without_parameters);
    if (!source->file || source->line <= 0)
        return;
    site->file = source->folder ? memory_format("%s/%s", source->folder, source->file)
                                : memory_copy_text(source->file);
    site->line = source->line;
}

/* Gives the runtime call to `api`. */
static resolved_sites find_sites(const stack_frames *stack, const struct map *kernels,
                                 struct binary_cache *cache, size_t most, char **api) {
    resolved_sites sites = {0};
    if (!stack->count)
        return sites;
    source_frames frames = {0};
    const char *stub = NULL;
    bool is_outside_python = false;
    for (size_t i = skip_runtime(stack, cache, api); i < stack->count && sites.count < most; i++) {
        const struct stack_frame *frame = &stack->items[i];
        if (frame->module && !is_outside_python)
            is_outside_python = library_code_is_python(frame->module);
        if (!frame->module || frame->is_library)
            continue;
        expand(frame, cache, &frames);
        ARRAY_EACH (source, frames) {
            if (library_code_is_function(source)) {
                if (source->symbol && strstr(source->symbol, "__device_stub__Z"))
                    stub = source->symbol;
            } else if (library_code_is_stub_of(stub, source->symbol) ||
                       (*api && source->symbol && is_kernel(source->symbol, kernels))) {
                stub = NULL;
            } else if (sites.count < most) {
                struct resolved_site site = {.line = UNKNOWN,
                                             .is_outside_python = is_outside_python};
                describe(&site, frame, source);
                ARRAY_PUSH(sites, site);
            }
        }
    }
    ARRAY_FREE(frames);
    return sites;
}

struct resolved_site user_frame_find(const stack_frames *stack, const struct map *kernels,
                                     struct binary_cache *cache) {
    char *api = NULL;
    resolved_sites sites = find_sites(stack, kernels, cache, 1, &api);
    struct resolved_site site =
        sites.count ? sites.items[0] : (struct resolved_site){.line = UNKNOWN, .address = UNKNOWN};
    site.api = api;
    ARRAY_FREE(sites);
    return site;
}

resolved_sites user_frame_find_all(const stack_frames *stack, const struct map *kernels,
                                   struct binary_cache *cache) {
    char *api = NULL;
    resolved_sites sites = find_sites(stack, kernels, cache, SIZE_MAX, &api);
    free(api);
    return sites;
}

bool resolved_site_is_users_extension(const struct resolved_site *site) {
    return site->file && !site->is_outside_python && !library_code_is_installed(site->module);
}

void resolved_site_clear(struct resolved_site *site) {
    free(site->api);
    free(site->function);
    free(site->file);
    free(site->module);
    free(site->operator_name);
}
