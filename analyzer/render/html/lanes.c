#include "analyzer/render/html/lanes.h"

#include "analyzer/render/html/document.h"
#include "analyzer/timeline/curves.h"
#include "analyzer/timeline/detail.h"

#include <inttypes.h>

/* More blocks than this take a browser too long to unpack, however well they compress. */
enum { MOST_BLOCKS = 4000000, MOST_CURVE_POINTS = 30000, MOST_KEPT_OPERATIONS = 1000 };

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
    int64_t origin_ns = encoder->detail->timeline->analysis->lifetime.start_ns;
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

static void write_lane(FILE *out, struct encoder *encoder, const struct lane *lane) {
    static const char *const KINDS[] = {
        [LANE_IDLE] = "idle",     [LANE_STREAM] = "stream",       [LANE_ROLLUPS] = "summaries",
        [LANE_RANGES] = "ranges", [LANE_OPERATORS] = "operators", [LANE_CALLS] = "calls"};
    fprintf(out, "{\"kind\":\"%s\",\"isShared\":%d,\"number\":\"", KINDS[lane->kind],
            lane->number == OTHER_LANES);
    if (lane->number != UNKNOWN)
        document_write_integer(out, lane->number);
    fputc('"', out);
    if (lane->device) {
        fputs(",\"device\":", out);
        document_write_integer(out, lane->device->number);
        fputs(",\"deviceName\":", out);
        document_write_text(out, lane->device->name);
    }
    fputs(",\"rows\":[", out);
    ARRAY_EACH (row, lane->rows) {
        encoder->last_end = encoder->last_lead = 0;
        encoder->row_blocks = 0;
        detail_visit(encoder->detail, lane, row, put_block, encoder);
        fprintf(out, "%s%zu", row == lane->rows.items ? "" : ",", encoder->row_blocks);
    }
    fputs("]}", out);
}

/* A text is written when first met, and from then on its number stands for it. */
static void write_shared_text(FILE *out, struct encoder *encoder, const char *text) {
    bool added = false;
    size_t *number =
        memory_check(map_put(&encoder->text_numbers, &text, sizeof text, sizeof *number, &added));
    if (added) {
        *number = map_count(&encoder->text_numbers) - 1;
        document_write_text(out, text);
    } else {
        fprintf(out, "%zu", *number);
    }
    fputc(',', out);
}

static void write_styles(FILE *out, struct encoder *encoder) {
    fputs(",\"styles\":[", out);
    ARRAY_EACH (index, encoder->used_styles) {
        const struct style *style = &encoder->detail->timeline->styles.items[*index];
        fputs(index == encoder->used_styles.items ? "[" : ",[", out);
        write_shared_text(out, encoder, style->category);
        write_shared_text(out, encoder, style->label);
        write_shared_text(out, encoder, style->name);
        document_write_lines(out, style->facts);
        if (style->thread != UNKNOWN)
            fprintf(out, ",\"%" PRId64 "\"", style->thread);
        fputc(']', out);
    }
    fputc(']', out);
}

/* Each point is two numbers: the time since the last point, and the value. */
static void write_curves(FILE *out, const curve_list *curves, int64_t origin_ns) {
    fputs(",\"curves\":[", out);
    ARRAY_EACH (curve, *curves) {
        fprintf(out, "%s{\"name\":\"%s\",\"isThinned\":%d,\"device\":",
                curve == curves->items ? "" : ",", curve->name, curve->is_thinned);
        document_write_integer(out, curve->device);
        fputs(",\"points\":[", out);
        ARRAY_EACH (point, curve->points) {
            bool is_first = point == curve->points.items;
            fprintf(out, "%s%" PRId64 ",%" PRId64, is_first ? "" : ",",
                    point->time_ns - (is_first ? origin_ns : point[-1].time_ns), point->value);
        }
        fputs("]}", out);
    }
    fputc(']', out);
}

static void write_scale(FILE *out, const struct timeline_detail *detail) {
    const struct timeline *timeline = detail->timeline;
    const struct analysis *analysis = timeline->analysis;
    int64_t origin_ns = analysis->lifetime.start_ns;
    char *reduction = detail_describe(detail);
    fprintf(out, "{\"grain\":%" PRId64 ",\"start\":%" PRId64 ",\"end\":%" PRId64 ",\"reduction\":",
            detail->grain_ns,
            MIN(timeline->extent.start_ns, analysis->selection.start_ns) - origin_ns,
            MAX(timeline->extent.end_ns, analysis->selection.end_ns) - origin_ns);
    document_write_text(out, reduction);
    free(reduction);
}

static void write_timeline(FILE *out, const struct timeline_detail *detail,
                           const curve_list *curves) {
    const struct timeline *timeline = detail->timeline;
    struct encoder encoder = {
        .detail = detail, .style_numbers = memory_zeroed(timeline->styles.count, sizeof(uint32_t))};
    write_scale(out, detail);
    fputs(",\"lanes\":[", out);
    ARRAY_EACH (lane, timeline->lanes) {
        fputs(lane == timeline->lanes.items ? "" : ",", out);
        write_lane(out, &encoder, lane);
    }
    fputc(']', out);
    write_styles(out, &encoder);
    write_curves(out, curves, timeline->analysis->lifetime.start_ns);
    for (int column = 0; column < LANE_COLUMNS; column++)
        fprintf(out, "%s%zu", column ? "," : ",\"columns\":[", encoder.columns[column].count);
    fputs("]}\n", out);
    for (int column = 0; column < LANE_COLUMNS; column++) {
        if (encoder.columns[column].count)
            fwrite(encoder.columns[column].items, 1, encoder.columns[column].count, out);
        ARRAY_FREE(encoder.columns[column]);
    }
    free(encoder.style_numbers);
    ARRAY_FREE(encoder.used_styles);
    map_clear(&encoder.text_numbers);
}

size_t lanes_pack(struct packet *packet, struct analysis *analysis, const finding_list *findings,
                  size_t budget_bytes) {
    struct timeline timeline = timeline_of(analysis);
    struct timeline_detail detail = detail_begin(&timeline);
    /* Curves and the findings' surroundings are never reduced, so each gets a small part. */
    size_t points = budget_bytes / 200 / MAX(analysis->devices.count, 1);
    curve_list curves = curves_of(analysis, MIN(MAX(points, 30), MOST_CURVE_POINTS));
    ARRAY_EACH (finding, *findings)
        if (finding->example.start_ns != UNKNOWN)
            detail_keep_around(&detail, finding->example.start_ns,
                               MIN(budget_bytes / 500 / findings->count, MOST_KEPT_OPERATIONS));
    detail_limit(&detail, MOST_BLOCKS);
    size_t size = 0;
    *packet = (struct packet){0};
    do {
        packet_clear(packet);
        packet_begin(packet);
        write_timeline(packet->stream, &detail, &curves);
        size = packet_seal(packet);
    } while (size > budget_bytes && detail_reduce(&detail, (double)budget_bytes / (double)size));
    curves_clear(&curves);
    detail_clear(&detail);
    timeline_clear(&timeline);
    return size;
}
