#include "analyzer/job/archive.h"

#include <string.h>

struct archive archive_read(const void *bytes, size_t size) {
    return (struct archive){.unread = bytes, .unread_size = size, .is_reading = true};
}

void archive_bytes(struct archive *archive, void *bytes, size_t size) {
    if (!size)
        return;
    if (!archive->is_reading) {
        ARRAY_RESERVE(archive->written, archive->written.count + size);
        memcpy(archive->written.items + archive->written.count, bytes, size);
        archive->written.count += size;
        return;
    }
    archive->is_damaged |= size > archive->unread_size;
    if (archive->is_damaged) {
        memset(bytes, 0, size);
        return;
    }
    memcpy(bytes, archive->unread, size);
    archive->unread += size;
    archive->unread_size -= size;
}

size_t archive_count(struct archive *archive, size_t count) {
    ARCHIVE_PLAIN(archive, count);
    archive->is_damaged |= archive->is_reading && count > archive->unread_size;
    return archive->is_damaged ? 0 : count;
}

void archive_text(struct archive *archive, char **text) {
    size_t size = archive_count(archive, !archive->is_reading && *text ? strlen(*text) + 1 : 0);
    if (archive->is_reading)
        *text = size ? memory_zeroed(size + 1, 1) : NULL;
    archive_bytes(archive, *text, size);
}

void archive_choice(struct archive *archive, const char **text, const char *const *choices,
                    size_t choice_count) {
    size_t index = 0;
    while (!archive->is_reading && index < choice_count && strcmp(choices[index], *text) != 0)
        index++;
    ARCHIVE_PLAIN(archive, index);
    archive->is_damaged |= index >= choice_count;
    if (archive->is_reading)
        *text = choices[archive->is_damaged ? 0 : index];
}
