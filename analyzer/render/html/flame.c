#include "analyzer/render/html/flame.h"

#include "analyzer/analysis/idle.h"
#include "analyzer/render/html/document.h"
#include "analyzer/text/text.h"

#include <math.h>

enum { MOST_NODES = 50000 };

static const char *const KIND_NAMES[] = {
    [FRAME_USER] = "user",         [FRAME_LIBRARY] = "library",
    [FRAME_RANGE] = "range",       [FRAME_BACKWARD] = "backward",
    [FRAME_OPERATOR] = "operator", [FRAME_KERNEL] = "kernel",
    [FRAME_COPY] = "copy",         [FRAME_COMMUNICATION] = "communication",
    [FRAME_MEMSET] = "memset",     [FRAME_GRAPH] = "graph",
    [FRAME_CAUSE] = "unknown",     [FRAME_UNPLACED] = "unplaced",
    [FRAME_UNSTEADY] = "unsteady",
};

struct ranked_node {
    size_t index;
    double share; /* Of its root's time. */
};

struct flame_writer {
    const struct call_tree *tree;
    struct abbreviations short_names;
    int64_t *totals_ns;
    ARRAY(struct ranked_node) ranked; /* Those with time, the widest first: so parents first. */
};

static int compare_ranks(const void *left, const void *right) {
    const struct ranked_node *a = left, *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a->index, b->index);
}

/* The page makes a root of the idle time outside the steady state, which may be far the larger. */
static void rank_nodes(struct flame_writer *writer) {
    const struct call_tree *tree = writer->tree;
    size_t *roots = memory_zeroed(tree->nodes.count, sizeof *roots);
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (tree->nodes.items[i].frame && tree->nodes.items[i].frame->kind == FRAME_UNSTEADY)
            writer->totals_ns[ROOT_IDLE] -= writer->totals_ns[i];
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct tree_node *node = &tree->nodes.items[i];
        roots[i] = !node->frame || node->frame->kind == FRAME_UNSTEADY ? i : roots[node->parent];
        double ns = (double)writer->totals_ns[i], root_ns = (double)writer->totals_ns[roots[i]];
        if (i >= TREE_ROOTS && ns > 0)
            ARRAY_PUSH(writer->ranked, (struct ranked_node){i, ns / fmax(root_ns, ns)});
    }
    ARRAY_SORT(writer->ranked, compare_ranks);
    free(roots);
}

/* An array: its category, label, name, file and line. */
static void write_frame(struct json *json, struct flame_writer *writer,
                        const struct tree_frame *frame) {
    const char *category = KIND_NAMES[frame->kind];
    const char *name = tree_frame_short_name(frame, &writer->short_names);
    for (int cause = 0; frame->kind == FRAME_CAUSE && cause < IDLE_CAUSES; cause++) {
        if (texts_equal(frame->name, idle_cause_name(cause))) {
            category = frame->name;
            name = idle_cause_label(cause);
        }
    }
    char *label = tree_frame_label(frame, name);
    json_begin_array(json);
    json_text(json, category);
    document_write_text(json, label);
    document_write_text(json, frame->name);
    document_write_text(json, frame->file);
    json_integer(json, frame->line);
    json_end_array(json);
    free(label);
}

/* Nodes are numbered from TREE_ROOTS. Each is its parent's number, its frame's, its total time and
 * its own. What is left of the total, beside its children, is that of frames that were left out. */
static void write_tree(struct json *json, struct flame_writer *writer, size_t count) {
    const struct call_tree *tree = writer->tree;
    size_t *node_numbers = memory_zeroed(tree->nodes.count, sizeof *node_numbers);
    size_t *frame_numbers = memory_zeroed(tree->frames.count, sizeof *frame_numbers); /* From 1. */
    frame_list frames = {0};
    json_begin_object(json);
    json_begin_array(json_key(json, "totals"));
    for (size_t root = 0; root < TREE_ROOTS; root++) {
        node_numbers[root] = root;
        json_integer(json, writer->totals_ns[root]);
    }
    json_end_array(json);
    json_begin_array(json_key(json, "nodes"));
    for (size_t rank = 0; rank < count; rank++) {
        size_t index = writer->ranked.items[rank].index;
        const struct tree_node *node = &tree->nodes.items[index];
        node_numbers[index] = TREE_ROOTS + rank;
        if (!frame_numbers[node->frame->index]) {
            ARRAY_PUSH(frames, node->frame);
            frame_numbers[node->frame->index] = frames.count;
        }
        json_integer(json, (int64_t)node_numbers[node->parent]);
        json_integer(json, (int64_t)frame_numbers[node->frame->index] - 1);
        json_integer(json, writer->totals_ns[index]);
        json_integer(json, node->self_ns);
    }
    json_end_array(json);
    json_begin_array(json_key(json, "frames"));
    ARRAY_EACH (frame, frames)
        write_frame(json, writer, *frame);
    json_end_array(json);
    json_integer(json_key(json, "omitted"), (int64_t)(writer->ranked.count - count));
    json_end_object(json);
    ARRAY_FREE(frames);
    free(frame_numbers);
    free(node_numbers);
}

size_t flame_pack(struct packet *packet, const struct call_tree *tree,
                  const struct abbreviations *known_names, size_t budget_bytes) {
    struct flame_writer writer = {.tree = tree, .totals_ns = call_tree_totals(tree)};
    abbreviations_copy(&writer.short_names, known_names);
    call_tree_declare_names(tree, &writer.short_names);
    rank_nodes(&writer);
    size_t size = 0;
    for (size_t count = MIN(writer.ranked.count, MOST_NODES);;) {
        packet_begin(packet);
        struct json *json = json_open(packet->stream, JSON_COMPACT);
        write_tree(json, &writer, count);
        json_close(json);
        size = packet_seal(packet);
        if (size <= budget_bytes || !count)
            break;
        packet_clear(packet);
        count = count * budget_bytes / size * 3 / 4;
    }
    ARRAY_FREE(writer.ranked);
    free(writer.totals_ns);
    abbreviations_clear(&writer.short_names);
    return size;
}
