/* Writes a session's timeline in the form that data.js reads: a line of JSON, and then columns of
 * LEB128 numbers that run through every row of every lane. */
#pragma once

#include "analyzer/render/html/packet.h"
#include "analyzer/timeline/timeline.h"

/* Gives a sealed packet with as much detail as fits `budget_bytes`, and returns its size. */
size_t lanes_pack(struct packet *packet, struct timeline *timeline, size_t budget_bytes);
