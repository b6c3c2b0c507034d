/* Finds which of many address ranges holds an address. A zeroed list is empty. */
#pragma once

#include "support/array.h"

struct address_span {
    uint64_t start, end;
    size_t item; /* The caller's own index. */
};

typedef ARRAY(struct address_span) span_list;

/* Call once, after the last span is added. */
void address_spans_sort(span_list *spans);

/* The span that starts last at or before the address, if it reaches that far; otherwise NULL. */
const struct address_span *address_spans_find(const span_list *spans, uint64_t address);
