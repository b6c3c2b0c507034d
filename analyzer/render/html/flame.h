/* Packs a call tree for flame_data.js, in as much detail as fits. */
#pragma once

#include "analyzer/flame/call_tree.h"
#include "analyzer/render/html/packet.h"

/* Fills and seals the packet, and returns its size. The narrowest frames are left out until it
 * fits, or until only the totals are left. Operations are given the short names of `known_names`.
 */
size_t flame_pack(struct packet *packet, const struct call_tree *tree,
                  const struct abbreviations *known_names, size_t budget_bytes);
