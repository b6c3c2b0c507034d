/* Bytes that a page carries compressed, as base64 that the browser inflates when it needs them. */
#pragma once

#include <stdio.h>

/* Must not move between `packet_begin` and `packet_seal`. */
struct packet {
    FILE *stream; /* Write here. */
    char *bytes;  /* Private, like the rest. */
    size_t size;
};

void packet_begin(struct packet *packet);

/* Closes the stream, and returns how many bytes of the page the packet will take. */
size_t packet_seal(struct packet *packet);

/* Prints a sealed packet as the element whose id is "<name>-<number>". */
void packet_print(const struct packet *packet, const char *name, size_t number, FILE *out);

/* Accepts a sealed packet or a zeroed one. */
void packet_clear(struct packet *packet);
