#include "preload/queue/notes.h"

#include "preload/base/driver.h"
#include "preload/queue/messages.h"
#include "support/hash.h"
#include "support/text_cut.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MAX_DISTINCT = 512, TEXT_SIZE = 1400 };

struct note_message {
    const char *topic;
    char text[TEXT_SIZE];
};

struct result_message {
    CUresult code;
    const char *name, *description; /* The driver's constants. */
};

static _Atomic uint64_t seen[MAX_DISTINCT];

static bool is_new(uint64_t hash) {
    for (size_t probe = 0; probe < MAX_DISTINCT; probe++) {
        _Atomic uint64_t *slot = &seen[(hash + probe) % MAX_DISTINCT];
        uint64_t held = *slot;
        if (!held && atomic_compare_exchange_strong(slot, &held, hash))
            return true;
        if (held == hash)
            break;
    }
    return false;
}

static void store(const void *body, struct session *session) {
    const struct note_message *note = body;
    store_note(session, note->topic, "%s", note->text);
}

void notes_post(const char *topic, const char *format, ...) {
    struct note_message note = {.topic = topic};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    note.text[text_cut_length(note.text, sizeof note.text - 1)] = '\0';
    va_end(arguments);
    if (is_new(hash_bytes(0, note.text, strlen(note.text))))
        messages_send(store, &note, sizeof note);
}

void notes_post_coverage_gap(const char *entry_point) {
    notes_post("coverage",
               "The program asked for a form of %s that warpline does not record; any "
               "work submitted through it is missing.",
               entry_point);
}

static void store_result(const void *body, struct session *session) {
    const struct result_message *result = body;
    STORE_ROW(session, result_row, .code = result->code, .name = result->name,
              .description = result->description);
}

void notes_describe_result(CUresult result) {
    struct result_message named = {.code = result};
    if (!is_new(hash_bytes(1, &result, sizeof result)))
        return;
    driver->get_error_string(result, &named.description);
    if (driver->get_error_name(result, &named.name) == CUDA_SUCCESS && named.name)
        messages_send(store_result, &named, sizeof named);
}
