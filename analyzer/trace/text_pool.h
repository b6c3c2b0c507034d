/* Keeps one copy of each distinct text, so that equal texts can be compared by address. */
#pragma once

#include "support/map.h"

/* A zeroed one is empty. */
struct text_pool {
    struct map texts;
};

/* The pool's copy, which lasts until the pool is cleared. NULL stays NULL. */
const char *text_pool_add(struct text_pool *pool, const char *text);

void text_pool_clear(struct text_pool *pool);
