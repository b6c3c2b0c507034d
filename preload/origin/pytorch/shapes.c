#include "preload/origin/pytorch/shapes.h"

#include "preload/base/size_quota.h"
#include "preload/queue/notes.h"
#include "support/hash.h"

#include <stdatomic.h>
#include <string.h>

enum {
    TAG_TENSOR = 1,
    REFERENCES_OFFSET = 8, /* In any object that a value points to. */
    LIST_ITEMS_OFFSET = 16,
    INLINE_DIMENSIONS = 5,
    MAX_DIMENSIONS = 64,
    MAX_LISTED = 30, /* torch.profiler shows no longer list of tensors either. */
    NUMBER_SIZE = 20,
    MAX_ADMITTED = 1 << 14,
    STACK_ROWS_BYTES = 256, /* Of the few stacks that usually have the same shapes. */
};

struct values {
    const struct pytorch_value *first;
    size_t count;
};

struct shapes_writer {
    char *at, *end;
};

/* A pointer in a tensor is followed only after some tensor has borne the layout out. */
static atomic_bool is_layout_proven;

static bool put(struct shapes_writer *out, const char *text) {
    size_t length = strlen(text);
    if ((size_t)(out->end - out->at) < length)
        return false;
    out->at = mempcpy(out->at, text, length);
    return true;
}

/* `snprintf` would take longer than all else that is done for an operator. */
static bool put_number(struct shapes_writer *out, uint64_t number) {
    int length = 1;
    if (out->end - out->at < NUMBER_SIZE)
        return false;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        length++;
    for (int i = length; i--; number /= 10)
        out->at[i] = (char)('0' + number % 10);
    out->at += length;
    return true;
}

/* Nested tensors and those with symbolic sizes keep them elsewhere, and here seem to be of shape
 * [0]. An undefined tensor is the one that counts no references. */
static bool put_tensor(struct shapes_writer *out, const char *tensor) {
    const uint64_t *sizes = &PYTORCH_FIELD(uint64_t, tensor, sizes);
    uint64_t count = *sizes++, product = 1;
    if (!__atomic_load_n((const uint32_t *)(tensor + REFERENCES_OFFSET), __ATOMIC_RELAXED))
        return put(out, "[]");
    if (count > INLINE_DIMENSIONS) {
        if (count > MAX_DIMENSIONS || !is_layout_proven)
            return false;
        sizes = *(const uint64_t *const *)sizes;
    }
    bool fits = put(out, "[");
    for (uint64_t i = 0; fits && i < count; i++) {
        fits = (!i || put(out, ", ")) && put_number(out, sizes[i]);
        product *= sizes[i];
    }
    if (!fits || product != PYTORCH_FIELD(uint64_t, tensor, elements) || (count == 1 && !product))
        return false;
    if (product > 1 && !is_layout_proven)
        is_layout_proven = true;
    return put(out, "]");
}

static bool put_values(struct shapes_writer *out, struct values values);

static bool put_value(struct shapes_writer *out, const struct pytorch_value *value) {
    if (value->tag == TAG_TENSOR)
        return put_tensor(out, value->object);
    if (!value->tag || !pytorch.is_tensor_list(value))
        return put(out, "[]");
    const struct pytorch_value *const *ends = (const void *)(value->object + LIST_ITEMS_OFFSET);
    size_t count = ends[1] - ends[0];
    return put_values(out, (struct values){ends[0], count > MAX_LISTED ? 0 : count});
}

static bool put_values(struct shapes_writer *out, struct values values) {
    bool is_known = put(out, "[");
    for (size_t i = 0; is_known && i < values.count; i++)
        is_known = (!i || put(out, ", ")) && put_value(out, &values.first[i]);
    return is_known && put(out, "]");
}

void shapes_read(const struct pytorch_record *record, char text[SHAPES_SIZE]) {
    struct values inputs = PYTORCH_FIELD(struct values, record, inputs);
    struct shapes_writer out = {text, text + SHAPES_SIZE - 1};
    *(inputs.count && put_values(&out, inputs) ? out.at : text) = '\0';
}

static bool take_quota(size_t size_bytes) {
    static _Atomic int64_t count, total_bytes;
    if (count < MAX_ADMITTED &&
        total_bytes < size_quota_bytes(QUOTA_PYTHON_STACKS, INT64_MAX) / 2) {
        count++;
        total_bytes += (int64_t)size_bytes + STACK_ROWS_BYTES;
        return true;
    }
    static atomic_bool is_noted;
    if (!is_noted && !atomic_exchange(&is_noted, true))
        notes_post("pytorch",
                   "Operators had too many different shapes, so the later ones have none.");
    return false;
}

bool shapes_admit(const char *text) {
    static _Atomic uint32_t hashes[2 * MAX_ADMITTED];
    size_t length = strlen(text);
    uint64_t hash = hash_bytes(0, text, length);
    uint32_t mark = (uint32_t)(hash >> 32) | 1;
    for (;; hash++) {
        _Atomic uint32_t *slot = &hashes[hash % COUNT_OF(hashes)];
        uint32_t found = atomic_load_explicit(slot, memory_order_relaxed);
        if (!found && !take_quota(length))
            return false;
        if (found == mark || (!found && atomic_compare_exchange_strong(slot, &found, mark)))
            return true;
    }
}
