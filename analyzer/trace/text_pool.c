#include "analyzer/trace/text_pool.h"

#include "support/memory.h"

#include <string.h>

const char *text_pool_add(struct text_pool *pool, const char *text) {
    return text ? map_key(memory_check(map_put(&pool->texts, text, strlen(text), 0, NULL))) : NULL;
}

void text_pool_clear(struct text_pool *pool) {
    map_clear(&pool->texts);
}
