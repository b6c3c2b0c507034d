/* Remembers the Python stack that made each of autograd's recent nodes. A node is known by the
 * thread that made it, under any number for that thread, and by its sequence number there. About
 * the latest 130,000 are kept. Any thread. */
#pragma once

#include <stdint.h>

void forward_links_add(uint64_t thread, int64_t sequence, uint32_t stack_id);

/* 0 if it is not known. */
uint32_t forward_links_find(uint64_t thread, int64_t sequence);
