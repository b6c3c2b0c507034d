#include "analyzer/render/html/lanes.h"

#include "analyzer/render/html/document.h"
#include "analyzer/timeline/detail.h"

#include <inttypes.h>

/* Like values compress best side by side. The last four are only for the blocks that have them. */
enum lane_column { STYLES, GAPS, DURATIONS, COUNTS, BUSY, BYTES, LEADS, LANE_COLUMNS };

/* The low bits of a value in STYLES. */
enum { IS_MERGED = 1, HAS_BYTES = 2, HAS_LEAD = 4, STYLE_SHIFT = 3 };

struct encoder {
    const struct timeline_detail *detail;
    ARRAY(unsigned char) columns[LANE_COLUMNS];
    uint32_t *style_numbers; /* From 1, in order of first use. */
    ARRAY(uint32_t) used_styles;
    struct map text_numbers;
    int64_t last_end, last_lead; /* In grains. */
    size_t row_blocks;
};

static void put(struct encoder *encoder, enum lane_column column, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        ARRAY_PUSH(encoder->columns[column], (unsigned char)(number | 0x80));
    ARRAY_PUSH(encoder->columns[column], (unsigned char)number);
}

static void put_signed(struct encoder *encoder, enum lane_column column, int64_t number) {
    put(encoder, column, number < 0 ? 2 * -(uint64_t)number - 1 : 2 * (uint64_t)number);
}

static int64_t grains(const struct encoder *encoder, int64_t ns) {
    int64_t grain_ns = encoder->detail->grain_ns;
    return (ns + (ns < 0 ? -grain_ns : grain_ns) / 2) / grain_ns;
}

static uint64_t style_number(struct encoder *encoder, uint32_t style) {
    if (!encoder->style_numbers[style]) {
        ARRAY_PUSH(encoder->used_styles, style);
        encoder->style_numbers[style] = (uint32_t)encoder->used_styles.count;
    }
    return encoder->style_numbers[style] - 1;
}

static void put_block(const struct drawn_span *block, void *data) {
    struct encoder *encoder = data;
    const struct operation *op = block->operation;
    int64_t origin_ns = encoder->detail->timeline->origin_ns;
    int64_t start = grains(encoder, block->start_ns - origin_ns);
    int64_t duration = grains(encoder, block->end_ns - block->start_ns);
    uint64_t tag = style_number(encoder, block->style) << STYLE_SHIFT;
    if (block->count > 1) {
        tag |= IS_MERGED;
        put(encoder, COUNTS, block->count);
        put(encoder, BUSY, grains(encoder, block->busy_ns));
    }
    if (op && op->bytes != UNKNOWN) {
        tag |= HAS_BYTES;
        put(encoder, BYTES, op->bytes);
    }
    if (op && op->call_ns != UNKNOWN && encoder->detail->has_links) {
        int64_t lead = start - grains(encoder, op->call_ns - origin_ns);
        tag |= HAS_LEAD;
        put_signed(encoder, LEADS, (int64_t)((uint64_t)lead - (uint64_t)encoder->last_lead));
        encoder->last_lead = lead;
    }
    put(encoder, STYLES, tag);
    put_signed(encoder, GAPS, start - encoder->last_end);
    put(encoder, DURATIONS, duration);
    encoder->last_end = start + duration;
    encoder->row_blocks++;
}

/* Ids go as strings, since JavaScript's numbers cannot hold all 64 bits. UNKNOWN is "". */
static void write_id(struct json *json, int64_t id) {
    char *text = id == UNKNOWN ? memory_copy_text("") : memory_format("%" PRId64, id);
    json_text(json, text);
    free(text);
}

static void write_lane(struct json *json, struct encoder *encoder, const struct lane *lane) {
    static const char *const KINDS[] = {
        [LANE_IDLE] = "idle",     [LANE_STREAM] = "stream",       [LANE_ROLLUPS] = "summaries",
        [LANE_RANGES] = "ranges", [LANE_OPERATORS] = "operators", [LANE_CALLS] = "calls"};
    json_begin_object(json);
    json_text(json_key(json, "kind"), KINDS[lane->kind]);
    json_integer(json_key(json, "isShared"), lane->number == OTHER_LANES);
    write_id(json_key(json, "number"), lane->number);
    document_write_text(json_key(json, "name"), lane->name);
    if (lane->device) {
        json_integer(json_key(json, "device"), lane->device->number);
        document_write_text(json_key(json, "deviceName"), lane->device->name);
    }
    json_begin_array(json_key(json, "rows"));
    ARRAY_EACH (row, lane->rows) {
        encoder->last_end = encoder->last_lead = 0;
        encoder->row_blocks = 0;
        detail_visit(encoder->detail, lane, row, put_block, encoder);
        json_integer(json, (int64_t)encoder->row_blocks);
    }
    json_end_array(json);
    json_end_object(json);
}

/* A text is written when first met, and from then on its number stands for it. */
static void write_shared_text(struct json *json, struct encoder *encoder, const char *text) {
    bool added = false;
    int64_t *number =
        memory_check(map_put(&encoder->text_numbers, &text, sizeof text, sizeof *number, &added));
    if (added) {
        *number = (int64_t)map_count(&encoder->text_numbers) - 1;
        document_write_text(json, text);
    } else {
        json_integer(json, *number);
    }
}

static void write_styles(struct json *json, struct encoder *encoder) {
    json_begin_array(json_key(json, "styles"));
    ARRAY_EACH (index, encoder->used_styles) {
        const struct style *style = &encoder->detail->timeline->styles.items[*index];
        json_begin_array(json);
        write_shared_text(json, encoder, style->category);
        write_shared_text(json, encoder, style->label);
        write_shared_text(json, encoder, style->name);
        document_write_lines(json, style->facts);
        if (style->thread != UNKNOWN)
            write_id(json, style->thread);
        json_end_array(json);
    }
    json_end_array(json);
}

/* Each point is two numbers: the time since the last point, and the value. */
static void write_curves(struct json *json, const struct timeline *timeline) {
    json_begin_array(json_key(json, "curves"));
    ARRAY_EACH (curve, timeline->curves) {
        json_begin_object(json);
        json_text(json_key(json, "name"), curve->name);
        json_integer(json_key(json, "isThinned"), curve->is_thinned);
        json_integer(json_key(json, "device"), curve->device);
        json_begin_array(json_key(json, "points"));
        int64_t last_ns = timeline->origin_ns;
        ARRAY_EACH (point, curve->points) {
            json_integer(json, point->time_ns - last_ns);
            json_integer(json, point->value);
            last_ns = point->time_ns;
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_scale(struct json *json, const struct timeline_detail *detail) {
    const struct timeline *timeline = detail->timeline;
    char *reduction = detail_describe(detail);
    json_integer(json_key(json, "grain"), detail->grain_ns);
    json_integer(json_key(json, "start"), timeline->view.start_ns - timeline->origin_ns);
    json_integer(json_key(json, "end"), timeline->view.end_ns - timeline->origin_ns);
    document_write_text(json_key(json, "reduction"), reduction);
    free(reduction);
}

/* Writing the lanes also fills the encoder's columns. */
static void write_header(FILE *out, struct encoder *encoder) {
    const struct timeline *timeline = encoder->detail->timeline;
    struct json *json = json_open(out, JSON_COMPACT);
    json_begin_object(json);
    write_scale(json, encoder->detail);
    json_begin_array(json_key(json, "lanes"));
    ARRAY_EACH (lane, timeline->lanes)
        write_lane(json, encoder, lane);
    json_end_array(json);
    write_styles(json, encoder);
    write_curves(json, timeline);
    json_begin_array(json_key(json, "columns"));
    for (int column = 0; column < LANE_COLUMNS; column++)
        json_integer(json, (int64_t)encoder->columns[column].count);
    json_end_array(json);
    json_end_object(json);
    json_close(json);
    fputc('\n', out);
}

static void write_timeline(FILE *out, const struct timeline_detail *detail) {
    struct encoder encoder = {.detail = detail,
                              .style_numbers =
                                  memory_zeroed(detail->timeline->styles.count, sizeof(uint32_t))};
    write_header(out, &encoder);
    for (int column = 0; column < LANE_COLUMNS; column++) {
        if (encoder.columns[column].count)
            fwrite(encoder.columns[column].items, 1, encoder.columns[column].count, out);
        ARRAY_FREE(encoder.columns[column]);
    }
    free(encoder.style_numbers);
    ARRAY_FREE(encoder.used_styles);
    map_clear(&encoder.text_numbers);
}

size_t lanes_pack(struct packet *packet, struct timeline *timeline, size_t budget_bytes) {
    struct timeline_detail detail = detail_begin(timeline, budget_bytes);
    size_t size = 0;
    *packet = (struct packet){0};
    do {
        packet_clear(packet);
        packet_begin(packet);
        write_timeline(packet->stream, &detail);
        size = packet_seal(packet);
    } while (size > budget_bytes && detail_reduce(&detail, (double)budget_bytes / (double)size));
    detail_clear(&detail);
    return size;
}
