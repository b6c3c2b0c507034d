#include "analyzer/flame/call_tree.h"

#include "analyzer/trace/statistics.h"

#include <inttypes.h>
#include <string.h>

struct call_tree call_tree_new(void) {
    struct call_tree tree = {0};
    for (size_t root = 0; root < TREE_ROOTS; root++)
        ARRAY_PUSH(tree.nodes, (struct tree_node){.parent = root});
    return tree;
}

void call_tree_clear(struct call_tree *tree) {
    ARRAY_FREE(tree->nodes);
    ARRAY_FREE(tree->frames);
    map_clear(&tree->frame_keys);
    map_clear(&tree->children);
    text_pool_clear(&tree->texts);
}

static const struct tree_frame *own_frame(struct call_tree *tree, struct tree_frame frame) {
    frame.name = text_pool_add(&tree->texts, frame.name && *frame.name ? frame.name : "[unnamed]");
    frame.file = text_pool_add(&tree->texts, frame.file && *frame.file ? frame.file : NULL);
    frame.line = frame.file ? MAX(frame.line, 0) : 0;
    frame.index = tree->frames.count;
    const struct {
        const char *name, *file;
        int64_t kind, line;
    } key = {frame.name, frame.file, frame.kind, frame.line};
    bool added = false;
    struct tree_frame *own =
        memory_check(map_put(&tree->frame_keys, &key, sizeof key, sizeof *own, &added));
    if (added) {
        *own = frame;
        ARRAY_PUSH(tree->frames, own);
    }
    return own;
}

size_t call_tree_child(struct call_tree *tree, size_t parent, struct tree_frame frame) {
    const struct tree_frame *own = own_frame(tree, frame);
    const size_t key[] = {parent, own->index};
    bool added = false;
    size_t *child = memory_check(map_put(&tree->children, key, sizeof key, sizeof *child, &added));
    if (added) {
        *child = tree->nodes.count;
        ARRAY_PUSH(tree->nodes, (struct tree_node){.parent = parent, .frame = own});
    }
    return *child;
}

void call_tree_add(struct call_tree *tree, size_t node, int64_t ns) {
    add_capped(&tree->nodes.items[node].self_ns, ns);
}

void call_tree_merge(struct call_tree *into, const struct call_tree *from) {
    size_t *places = memory_zeroed(from->nodes.count, sizeof *places);
    for (size_t i = 0; i < from->nodes.count; i++) {
        const struct tree_node *node = &from->nodes.items[i];
        places[i] = node->frame ? call_tree_child(into, places[node->parent], *node->frame) : i;
        call_tree_add(into, places[i], node->self_ns);
    }
    free(places);
}

int64_t *call_tree_totals(const struct call_tree *tree) {
    int64_t *totals_ns = memory_zeroed(tree->nodes.count, sizeof *totals_ns);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        const struct tree_node *node = &tree->nodes.items[i];
        add_capped(&totals_ns[i], node->self_ns);
        if (node->frame)
            add_capped(&totals_ns[node->parent], totals_ns[i]);
    }
    return totals_ns;
}

enum tree_root call_tree_stack(const struct call_tree *tree, size_t node, frame_list *frames) {
    frames->count = 0;
    for (; node >= TREE_ROOTS; node = tree->nodes.items[node].parent)
        ARRAY_PUSH(*frames, tree->nodes.items[node].frame);
    return (enum tree_root)node;
}

/* A package's __init__.py keeps its folder. */
static const char *short_file(const char *path) {
    const char *name = basename(path);
    if (name == path || strncmp(name, "__", 2) != 0)
        return name;
    const char *slash = memrchr(path, '/', name - path - 1);
    return slash ? slash + 1 : path;
}

char *tree_frame_label(const struct tree_frame *frame, const char *name) {
    if (!frame->file)
        return memory_copy_text(name);
    return frame->line
               ? memory_format("%s (%s:%" PRId64 ")", name, short_file(frame->file), frame->line)
               : memory_format("%s (%s)", name, short_file(frame->file));
}

static bool is_operation(const struct tree_frame *frame) {
    return frame->kind >= FRAME_KERNEL && frame->kind <= FRAME_GRAPH;
}

void call_tree_declare_names(const struct call_tree *tree, struct abbreviations *short_names) {
    ARRAY_EACH (frame, tree->frames)
        if (is_operation(*frame))
            abbreviations_add(short_names, (*frame)->name);
}

const char *tree_frame_short_name(const struct tree_frame *frame,
                                  struct abbreviations *short_names) {
    bool is_long_function = frame->kind == FRAME_USER && strstr(frame->name, "::") &&
                            strlen(frame->name) > ABBREVIATION_WIDTH;
    return is_operation(frame) || is_long_function ? abbreviations_get(short_names, frame->name)
                                                   : frame->name;
}
