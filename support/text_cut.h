/* Where to cut a text that may be too long. Some readers refuse a half of a UTF-8 character. */
#pragma once

#include <string.h>

/* As `strnlen`. A text that fills `most_bytes` loses any unfinished character at its end. */
static inline size_t text_cut_length(const char *text, size_t most_bytes) {
    size_t length = strnlen(text, most_bytes);
    for (size_t back = 1; length == most_bytes && back <= 3 && back <= length; back++) {
        unsigned char byte = (unsigned char)text[length - back];
        size_t character_size = byte >= 0xF0 ? 4 : byte >= 0xE0 ? 3 : byte >= 0xC0 ? 2 : 1;
        if ((byte & 0xC0) != 0x80)
            return character_size > back ? length - back : length;
    }
    return length;
}
