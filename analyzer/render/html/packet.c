#include "analyzer/render/html/packet.h"

#include "support/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <zlib.h>

/* Higher levels take several times as long on columns of timings, and gain under 3%. */
enum { COMPRESSION_LEVEL = 4 };

void packet_begin(struct packet *packet) {
    *packet = (struct packet){0};
    packet->stream = memory_check(open_memstream(&packet->bytes, &packet->size));
}

size_t packet_seal(struct packet *packet) {
    memory_require(fclose(packet->stream) == 0 && packet->bytes);
    uLongf size = compressBound(packet->size);
    char *packed = memory_resize(NULL, size, 1);
    int code =
        compress2((Bytef *)packed, &size, (Bytef *)packet->bytes, packet->size, COMPRESSION_LEVEL);
    free(packet->bytes);
    *packet = (struct packet){.bytes = packed, .size = size};
    memory_require(code == Z_OK);
    return (size + 2) / 3 * 4;
}

void packet_print(const struct packet *packet, const char *name, size_t number, FILE *out) {
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    fprintf(out, "<script type=\"application/octet-stream\" id=\"%s-%zu\">", name, number);
    for (size_t at = 0; at < packet->size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = at; i < at + 3; i++)
            bits = bits << 8 | (i < packet->size ? (unsigned char)packet->bytes[i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc_unlocked(at + i <= packet->size ? DIGITS[bits >> (18 - 6 * i) & 63] : '=', out);
    }
    fputs("</script>\n", out);
}

void packet_clear(struct packet *packet) {
    free(packet->bytes);
    *packet = (struct packet){0};
}
