#include "preload/origin/registered_texts.h"

#include "preload/base/lock.h"
#include "preload/origin/ranges.h"
#include "preload/queue/notes.h"
#include "support/hash.h"
#include "support/map.h"
#include "support/text_cut.h"

#include <string.h>

enum { MAX_KEPT_BYTES = 8 << 20, OVERHEAD_BYTES = 112, LENGTH_CLASSES = 16, RECENT_SLOTS = 4096 };

/* A handle is a hash of the text, with its length class in the lowest bits. It is not a pointer, so
 * a dropped text takes no memory and its handle is still safe to use. */
struct registered_text {
    uint64_t handle;
    char bytes[];
};

/* From handles to struct registered_text, under the recorder's lock. */
static struct map used, unused[LENGTH_CLASSES];
static size_t kept_bytes;

/* Some of `used`, to be found without the lock. */
static const struct registered_text *_Atomic recent[RECENT_SLOTS];

static struct registered_text *find(const struct map *map, uint64_t handle) {
    return map_get(map, &handle, sizeof handle);
}

static struct registered_text *keep(struct map *map, uint64_t handle, const char *bytes,
                                    size_t length) {
    struct registered_text *text =
        map_put(map, &handle, sizeof handle, sizeof *text + length + 1, NULL);
    if (text) {
        text->handle = handle;
        memcpy(text->bytes, bytes, length);
        kept_bytes += length + OVERHEAD_BYTES;
    }
    return text;
}

static void drop_unused(struct registered_text *text) {
    kept_bytes -= strlen(text->bytes) + OVERHEAD_BYTES;
    map_remove(&unused[text->handle % LENGTH_CLASSES], text);
}

static bool make_room(size_t length_class) {
    for (size_t longer = LENGTH_CLASSES - 1; longer > length_class; longer--)
        while (kept_bytes >= MAX_KEPT_BYTES && map_count(&unused[longer]))
            drop_unused(map_first(&unused[longer]));
    return kept_bytes < MAX_KEPT_BYTES;
}

uint64_t registered_texts_add(const char *text) {
    if (!text)
        return 0;
    size_t length = text_cut_length(text, RANGE_NAME_SIZE - 1);
    size_t length_class = length * LENGTH_CLASSES / RANGE_NAME_SIZE;
    uint64_t handle = (hash_bytes(0, text, length) * LENGTH_CLASSES + length_class) | UINT64_C(1)
                                                                                          << 63;
    lock_acquire();
    if (!find(&used, handle) && !find(&unused[length_class], handle) && make_room(length_class))
        keep(&unused[length_class], handle, text, length);
    lock_release();
    return handle;
}

static const struct registered_text *find_and_pin(uint64_t handle) {
    lock_acquire();
    const struct registered_text *text = find(&used, handle);
    struct registered_text *waiting = text ? NULL : find(&unused[handle % LENGTH_CLASSES], handle);
    if (waiting) {
        text = keep(&used, handle, waiting->bytes, strlen(waiting->bytes));
        drop_unused(waiting);
    }
    lock_release();
    return text;
}

const char *registered_texts_use(uint64_t handle) {
    if (!handle)
        return NULL;
    const struct registered_text *_Atomic *slot = &recent[handle / LENGTH_CLASSES % RECENT_SLOTS];
    const struct registered_text *text = *slot;
    if (text && text->handle == handle)
        return text->bytes;
    text = find_and_pin(handle);
    if (text) {
        *slot = text;
        return text->bytes;
    }
    notes_post("storage", "Some ranges are unnamed: the program registered over %d MB of texts.",
               MAX_KEPT_BYTES >> 20);
    return "unnamed";
}
