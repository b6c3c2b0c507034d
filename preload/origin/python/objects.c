#include "preload/origin/python/objects.h"

#include "support/macros.h"

enum { REPLACEMENT = 0xFFFD };

static char *put_character(char *at, uint32_t code) {
    if (!code || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        code = REPLACEMENT;
    static const uint8_t LEADS[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *at++ = (char)(LEADS[more] | code >> 6 * more);
    while (more--)
        *at++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return at;
}

size_t object_find_characters(const struct python_layout *layout, enum python_access access,
                              uintptr_t address, struct object_data *data) {
    char buffer[OBJECT_MAX_HEAD_BYTES];
    const char *head = object_view(access, address, layout->text_ascii_data, buffer);
    if (!head)
        return 0;
    int32_t state = object_int(head, layout->text_state);
    size_t width = state >> layout->text_kind_shift & 7;
    data->size = width * MIN(object_word(head, layout->text_length), OBJECT_MAX_CHARACTERS);
    data->address = address + (state & layout->text_ascii_bit ? layout->text_ascii_data
                                                              : layout->text_compact_data);
    if (!(state & layout->text_compact_bit)) {
        head = object_view(access, address, layout->text_object_size, buffer);
        data->address = head ? object_word(head, layout->text_compact_data) : 0;
    }
    return data->address && (width == 1 || width == 2 || width == 4) ? width : 0;
}

bool object_read_text(const struct python_layout *layout, enum python_access access,
                      uintptr_t address, struct python_text *text) {
    struct object_data data;
    size_t width = object_find_characters(layout, access, address, &data);
    const char *characters = width ? object_view(access, data.address, data.size, text->raw) : NULL;
    if (!characters)
        return false;
    char *at = text->utf8;
    for (size_t i = 0; i < data.size; i += width) {
        uint32_t code = 0;
        memcpy(&code, characters + i, width);
        at = put_character(at, code);
    }
    *at = '\0';
    return true;
}
