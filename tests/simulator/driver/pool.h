/* Stream-ordered allocation. A pool grows in steps of 32 MiB, and at each wait gives back what it
 * holds unused above its release threshold. */
#pragma once

#include <stddef.h>

struct pool;

void pool_give_back(struct pool *pool, size_t size);
void pool_trim_all(void);
