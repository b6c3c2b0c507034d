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

static void encode(struct python_text *text, size_t width) {
    char *at = text->utf8;
    for (size_t i = 0; i < text->size; i += width) {
        uint32_t code = 0;
        memcpy(&code, text->raw + i, width);
        at = put_character(at, code);
    }
    *at = '\0';
}

bool object_read_text(const struct python_layout *layout, enum python_access access,
                      uintptr_t address, struct python_text *text) {
    char buffer[OBJECT_MAX_HEAD_BYTES];
    const char *head = object_view(access, address, layout->text_ascii_data, buffer);
    if (!head)
        return false;
    text->length = object_word(head, layout->text_length);
    text->form = object_text_form(layout, head);
    size_t width = text->form >> layout->text_kind_shift & 7;
    if (width != 1 && width != 2 && width != 4)
        return false;
    text->size = width * MIN(text->length, OBJECT_MAX_CHARACTERS);
    text->data_offset = !(text->form & layout->text_compact_bit) ? 0
                        : text->form & layout->text_ascii_bit    ? layout->text_ascii_data
                                                                 : layout->text_compact_data;
    uintptr_t data = address + text->data_offset;
    if (!text->data_offset) {
        head = object_view(access, address, layout->text_object_size, buffer);
        data = head ? object_word(head, layout->text_compact_data) : 0;
    }
    const char *characters = data ? object_view(access, data, text->size, text->raw) : NULL;
    if (!characters)
        return false;
    memmove(text->raw, characters, text->size);
    encode(text, width);
    return true;
}
