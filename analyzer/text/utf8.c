#include "analyzer/text/utf8.h"

size_t utf8_decode(const char *text, uint32_t *character) {
    static const uint32_t LEAST[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return 0;
    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    *character &= 0xFFU >> (length + 1);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = *character >= 0xD800 && *character <= 0xDFFF;
    return *character < LEAST[length] || *character > 0x10FFFF || surrogate ? 0 : length;
}

char *utf8_encode(char *end, uint32_t character) {
    static const unsigned char LEADS[] = {0x00, 0xC0, 0xE0, 0xF0};
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *end++ = (char)(LEADS[more] | character >> 6 * more);
    while (more--)
        *end++ = (char)(0x80 | (character >> 6 * more & 0x3F));
    return end;
}

size_t utf8_width(const char *text) {
    size_t width = 0;
    for (; *text; text++)
        width += !utf8_continues(*text);
    return width;
}
