#include "preload/call/uploads.h"

#include "preload/origin/python/safe_read.h"
#include "schema/codes.h"
#include "support/hash.h"

#include <stdatomic.h>

enum {
    LEAST_BYTES = 1000 * 1000, /* Such a copy takes many times as long as its sample. */
    PIECES = 16,
    PIECE_BYTES = 64,
    REMEMBERED = 1 << 13,
};

static _Atomic uint64_t remembered[REMEMBERED];

/* The first and last pieces are the buffer's ends. The others lie at uneven places, so that they do
 * not all meet the padding of equal rows. */
static size_t offset_of(size_t piece, size_t size) {
    size_t room = size - PIECE_BYTES, stride = room / (PIECES - 2);
    if (piece == 0 || piece == PIECES - 1)
        return piece ? room : 0;
    return (piece - 1) * stride + hash_bytes(0, &piece, sizeof piece) % stride;
}

uint16_t uploads_compare(uintptr_t source, size_t size, int device) {
    if (size < LEAST_BYTES || safe_read_obstacle())
        return 0;
    unsigned char sample[PIECES * PIECE_BYTES];
    struct iovec pieces[PIECES];
    for (size_t i = 0; i < PIECES; i++)
        pieces[i] = (struct iovec){(void *)(source + offset_of(i, size)), PIECE_BYTES};
    /* The driver can copy from memory that the CPU may not touch. */
    if (!safe_read_pieces(sample, sizeof sample, pieces, PIECES))
        return 0;
    const uint64_t place[] = {source, size, (uint64_t)device};
    uint64_t hash = hash_bytes(hash_bytes(0, place, sizeof place), sample, sizeof sample);
    uint64_t before =
        atomic_exchange_explicit(&remembered[hash % REMEMBERED], hash, memory_order_relaxed);
    return before == hash ? OPERATION_SAME_DATA : OPERATION_NEW_DATA;
}
