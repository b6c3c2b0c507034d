#include "analyzer/ptx/evaluate/induction.h"

#include "analyzer/ptx/evaluate/arithmetic.h"

typedef __int128 wide;

/* A source in one lane, as the number that the instruction takes it for. */
struct line {
    wide start, step;
};

static struct line line_of(struct type type, const struct warp_value *value, uint32_t lane) {
    uint64_t start = type_extend(type, value->lanes[lane]);
    uint64_t step = value->moving ? value->steps[lane] : 0;
    return (struct line){type.kind == TYPE_SIGNED ? (wide)(int64_t)start : (wide)start,
                         (int64_t)type_extend((struct type){TYPE_SIGNED, type.bits}, step)};
}

static void stay_between(struct probe *probe, struct line line, wide lowest, wide highest) {
    if (!line.step)
        return;
    wide repeats = ((line.step > 0 ? highest : lowest) - line.start) / line.step;
    if (repeats < (wide)probe->horizon)
        probe->horizon = repeats > 0 ? (uint64_t)repeats : 0;
}

static void stay_in_type(struct probe *probe, struct line line, struct type type) {
    wide size = (wide)1 << type.bits, lowest = type.kind == TYPE_SIGNED ? -size / 2 : 0;
    stay_between(probe, line, lowest, lowest + size - 1);
}

static void keep_sign(struct probe *probe, struct line line) {
    const wide far = (wide)1 << 126;
    stay_between(probe, line,
                 line.start > 0 ? 1
                 : line.start   ? -far
                                : 0,
                 line.start < 0 ? -1
                 : line.start   ? far
                                : 0);
}

static wide modulo(wide value, wide divisor) {
    return (value % divisor + divisor) % divisor;
}

/* A quotient moves evenly for as long as its remainder does. */
static void keep_remainder(struct probe *probe, struct line line, wide divisor) {
    wide now = modulo(line.start, divisor), next = modulo(line.start + line.step, divisor);
    stay_between(probe, (struct line){now, next - now}, 0, divisor - 1);
}

/* Where a mask is all zeros or all ones, bits pass through or vanish; and the bits below the step's
 * lowest never change. So the mask may change once above that: there the value is divided. */
static void keep_masked(struct probe *probe, struct line moving, struct line mask, unsigned bits) {
    uint64_t edges = (uint64_t)(mask.start ^ mask.start >> 1) & ((UINT64_C(1) << (bits - 1)) - 1);
    edges &= UINT64_MAX << __builtin_ctzll((uint64_t)moving.step);
    if (mask.step || (edges & (edges - 1)))
        probe->horizon = 0;
    else if (edges)
        keep_remainder(probe, moving, (wide)edges * 2);
}

static void keep_shifted(struct probe *probe, struct line value, struct line amount,
                         struct type type) {
    if (amount.step)
        probe->horizon = 0;
    stay_in_type(probe, value, type);
    keep_remainder(probe, value, (wide)1 << MIN((uint32_t)amount.start, 64));
}

static void keep_divided(struct probe *probe, struct line a, struct line b, struct type type) {
    if (b.step || b.start <= 0 || a.start < 0) {
        probe->horizon = 0;
        return;
    }
    stay_between(probe, a, 0, ((wide)1 << (type.bits - (type.kind == TYPE_SIGNED))) - 1);
    keep_remainder(probe, a, b.start);
}

/* The high half of a product is a quotient: the compiler divides by constants this way. */
static void keep_high_product(struct probe *probe, struct line a, struct line b, struct type type) {
    if (b.step || type.bits > 32) {
        probe->horizon = 0;
        return;
    }
    stay_in_type(probe, a, type);
    keep_remainder(probe, (struct line){a.start * b.start, a.step * b.start}, (wide)1 << type.bits);
}

static void limit_lane(struct probe *probe, const struct instruction *instruction, struct line a,
                       struct line b) {
    struct type type = instruction->source_type;
    switch (instruction->operation) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_SELECT:
        break;
    case OP_MULTIPLY:
        if (a.step && b.step)
            probe->horizon = 0;
        /* fall through */
    case OP_MOVE:
        if (instruction->type.bits > type.bits)
            stay_in_type(probe, a.step ? a : b, type);
        break;
    case OP_SHIFT_LEFT:
        if (b.step)
            probe->horizon = 0;
        break;
    case OP_COMPARE:
    case OP_MINIMUM:
    case OP_MAXIMUM:
        stay_in_type(probe, a, type);
        stay_in_type(probe, b, type);
        keep_sign(probe, (struct line){a.start - b.start, a.step - b.step});
        break;
    case OP_AND:
    case OP_OR:
    case OP_XOR:
        keep_masked(probe, a.step ? a : b, a.step ? b : a, type.bits);
        break;
    case OP_SHIFT_RIGHT:
        keep_shifted(probe, a, b, type);
        break;
    case OP_DIVIDE:
    case OP_REMAINDER:
        keep_divided(probe, a, b, type);
        break;
    case OP_MULTIPLY_HIGH:
        keep_high_product(probe, a, b, type);
        break;
    default:
        probe->horizon = 0;
    }
}

static void find_steps(const struct instruction *instruction,
                       const struct warp_value *const sources[], uint32_t lanes,
                       struct warp_value *result) {
    uint64_t later[2][WARP_LANES], next[WARP_LANES] = {0};
    for (int i = 0; i < 2; i++)
        for (int lane = 0; lane < WARP_LANES; lane++)
            later[i][lane] =
                sources[i]->lanes[lane] + (sources[i]->moving ? sources[i]->steps[lane] : 0);
    const uint64_t *const inputs[] = {later[0], later[1], sources[2]->lanes, sources[3]->lanes};
    arithmetic_apply(instruction, inputs, next, WARP_LANES);
    for (int lane = 0; lane < WARP_LANES; lane++) {
        result->steps[lane] = lanes >> lane & 1 ? next[lane] - result->lanes[lane] : 0;
        result->moving |= result->steps[lane] != 0;
    }
}

void drift_arithmetic(struct probe *probe, const struct instruction *instruction,
                      const struct warp_value *const sources[SOURCE_LIMIT], uint32_t lanes,
                      struct warp_value *result) {
    struct type type = instruction->type, from = instruction->source_type;
    if (type.kind == TYPE_REAL || from.kind == TYPE_REAL || sources[2]->moving ||
        sources[3]->moving)
        probe->horizon = 0;
    if (!probe->horizon)
        return;
    find_steps(instruction, sources, lanes, result);
    EACH_LANE (lane, lanes) {
        struct line a = line_of(from, sources[0], lane), b = line_of(from, sources[1], lane);
        if (a.step || b.step)
            limit_lane(probe, instruction, a, b);
        /* A narrow result is extended to fill its register, which then wraps where it does. */
        if (type.bits < 32)
            stay_in_type(probe, line_of(type, result, lane), type);
    }
}

void drift_address(struct probe *probe, const struct warp_value *address, uint32_t lanes,
                   struct type type, uint64_t granule_bytes) {
    uint64_t step = type_extend(type, address->steps[__builtin_ctz(lanes)]);
    EACH_LANE (lane, lanes)
        if (type_extend(type, address->steps[lane]) != step || step % granule_bytes)
            probe->horizon = 0;
}
