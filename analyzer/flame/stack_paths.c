#include "analyzer/flame/stack_paths.h"

#include "analyzer/flame/plumbing.h"
#include "analyzer/symbols/native_stacks.h"
#include "schema/tables.h"

#include <inttypes.h>
#include <string.h>

struct stack_paths {
    const struct trace *trace;
    struct binary_cache *binaries;
    struct call_tree *tree;
    struct python_stacks python;
    struct native_stacks native;
    struct map native_sites; /* stack id -> resolved_sites */
    struct map ends;         /* parent and stack id -> size_t, from `add_frames` */
};

struct stack_paths *stack_paths_open(const struct trace *trace, struct binary_cache *binaries,
                                     struct call_tree *tree) {
    struct stack_paths *paths = memory_zeroed(1, sizeof *paths);
    *paths = (struct stack_paths){trace, binaries, tree, .python.session = trace->session,
                                  .native.session = trace->session};
    return paths;
}

void stack_paths_close(struct stack_paths *paths) {
    MAP_EACH (resolved_sites, sites, &paths->native_sites) {
        ARRAY_EACH (site, *sites)
            resolved_site_clear(site);
        ARRAY_FREE(*sites);
    }
    map_clear(&paths->native_sites);
    map_clear(&paths->ends);
    python_stacks_clear(&paths->python);
    native_stacks_clear(&paths->native);
    free(paths);
}

static size_t add_line(struct stack_paths *paths, size_t node, enum frame_kind kind,
                       const char *function, const char *file, int64_t line) {
    return call_tree_child(
        paths->tree, node,
        (struct tree_frame){.kind = kind, .name = function, .file = file, .line = line});
}

static size_t add_name(struct stack_paths *paths, size_t node, enum frame_kind kind,
                       const char *name) {
    return add_line(paths, node, kind, name, NULL, UNKNOWN);
}

/* The frame that tables give as the place is kept, whatever its name. */
static size_t add_python(struct stack_paths *paths, size_t node, int64_t python_stack_id) {
    const struct python_stack *stack = python_stacks_get(&paths->python, python_stack_id);
    for (size_t i = stack->count; i-- > 0;) {
        const struct python_frame *frame = &stack->frames[i];
        if (frame == stack->own || !plumbing_includes(frame))
            node = add_line(paths, node, frame->owner == PYTHON_USER ? FRAME_USER : FRAME_LIBRARY,
                            frame->function, frame->file, frame->line);
        if (stack->own && frame < stack->own && plumbing_ends_at(frame))
            break;
    }
    return node;
}

static const resolved_sites *native_sites(struct stack_paths *paths, int64_t id) {
    bool added = false;
    resolved_sites *sites =
        memory_check(map_put(&paths->native_sites, &id, sizeof id, sizeof *sites, &added));
    if (added) {
        stack_frames stack = native_stacks_read(&paths->native, id);
        *sites = user_frame_find_all(&stack, &paths->native.kernels, paths->binaries);
        ARRAY_FREE(stack);
    }
    return sites;
}

static size_t add_native_site(struct stack_paths *paths, size_t node,
                              const struct resolved_site *site) {
    char *name = site->function
                     ? memory_copy_text(site->function)
                     : memory_format("%s+0x%" PRIx64, basename(site->module), site->address);
    node = add_line(paths, node, FRAME_USER, name, site->file, site->line);
    free(name);
    return node;
}

/* Nothing unless the innermost frame has a name: its file may be stripped, rebuilt or elsewhere. */
static size_t add_native(struct stack_paths *paths, size_t node, const resolved_sites *sites) {
    for (size_t i = sites->count; i-- > 0 && sites->items[0].function;)
        node = add_native_site(paths, node, &sites->items[i]);
    return node;
}

static size_t add_extension(struct stack_paths *paths, size_t node, const resolved_sites *sites) {
    for (size_t i = sites->count; i-- > 0;)
        if (resolved_site_is_users_extension(&sites->items[i]))
            node = add_native_site(paths, node, &sites->items[i]);
    return node;
}

static size_t add_operator(struct stack_paths *paths, size_t node, const struct caller *caller) {
    if (caller && caller->is_backward)
        node = add_name(paths, node, FRAME_BACKWARD, "[backward]");
    if (caller && caller->operator_name)
        node = add_name(paths, node, FRAME_OPERATOR, caller->operator_name);
    return node;
}

/* Returns `parent` if the stack has no frames to show. */
static size_t add_frames(struct stack_paths *paths, size_t parent, int64_t stack_id) {
    int64_t native_id = stack_id, python_id = 0, forward_id = 0;
    FOR_EACH_ROW (paths->trace->session, stack_row, row, "WHERE id = ?",
                  VALUES(value_integer(stack_id))) {
        native_id = row.native_stack_id;
        python_id = row.python_stack_id;
        forward_id = row.forward_stack_id;
    }
    const struct caller *caller = trace_caller(paths->trace, stack_id);
    const resolved_sites *sites = native_sites(paths, native_id);
    size_t node = add_python(paths, parent, forward_id);
    if (node == parent)
        node = add_python(paths, parent, python_id);
    if (node != parent)
        return add_extension(paths, add_operator(paths, node, caller), sites);
    node = add_native(paths, parent, sites);
    return node == parent ? parent : add_operator(paths, node, caller);
}

static size_t count_slashes(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += *text == '/';
    return count;
}

/* As its family spells it, so that "step 7" and "step 8" are one frame. */
static const char *range_name(const struct range *range) {
    const char *label = range->family->label;
    for (size_t outer = range->parent ? count_slashes(range->parent->path) + 1 : 0;
         outer && strchr(label, '/'); outer--)
        label = strchr(label, '/') + 1;
    return label;
}

static size_t add_ranges(struct stack_paths *paths, size_t node, const struct range *range) {
    ARRAY(const char *) names = {0};
    for (; range; range = range->parent)
        ARRAY_PUSH(names, range_name(range));
    for (size_t i = names.count; i-- > 0;)
        node = add_name(paths, node, FRAME_RANGE, names.items[i]);
    ARRAY_FREE(names);
    return node;
}

size_t stack_paths_add(struct stack_paths *paths, size_t parent, int64_t stack_id,
                       const struct range *range) {
    const int64_t key[] = {(int64_t)parent, stack_id};
    bool added = false;
    size_t *end = memory_check(map_put(&paths->ends, key, sizeof key, sizeof *end, &added));
    if (added)
        *end = add_frames(paths, parent, stack_id);
    if (*end != parent)
        return *end;

    /* The session may still know the innermost line. */
    const struct caller *caller = trace_caller(paths->trace, stack_id);
    size_t node = add_ranges(paths, parent, range);
    if (caller && (caller->function || caller->file))
        node = add_line(paths, node, FRAME_USER, caller->function, caller->file, caller->line);
    else if (caller && caller->location && !caller->has_function && !range)
        node = add_name(paths, node, FRAME_USER, caller->location);
    return add_operator(paths, node, caller);
}
