#include "analyzer/symbols/address_spans.h"

static int by_start(const void *left, const void *right) {
    const struct address_span *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->item, b->item);
}

void address_spans_sort(span_list *spans) {
    ARRAY_SORT(*spans, by_start);
}

const struct address_span *address_spans_find(const span_list *spans, uint64_t address) {
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < spans->items[low - 1].end ? &spans->items[low - 1] : NULL;
}
