#include "preload/queue/messages.h"

#include "preload/base/size_quota.h"
#include "preload/queue/inbox.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WAITING_BYTES = 8 << 20, MIN_WAITING_BYTES = 256 << 10 };

struct message {
    struct inbox_link link;
    message_store *store;
    size_t size;
    alignas(max_align_t) char body[];
};

static struct inbox posted;
static _Atomic size_t waiting_bytes;
static _Atomic int64_t refused;

/* Only the writer touches these: the messages that are not committed, oldest first. Those from
 * `*unstored` on are not in the open transaction yet. */
static struct inbox_link *held, **unstored = &held, **held_end = &held;

static size_t room_bytes(void) {
    return MAX(size_quota_bytes(QUOTA_MESSAGES, MAX_WAITING_BYTES), MIN_WAITING_BYTES);
}

bool messages_are_crowded(void) {
    return waiting_bytes > room_bytes() / 2;
}

void *messages_new(message_store *store, size_t size) {
    size += sizeof(struct message);
    struct message *message = waiting_bytes < room_bytes() ? calloc(1, size) : NULL;
    if (!message) {
        refused++;
        return NULL;
    }
    waiting_bytes += size;
    *message = (struct message){.store = store, .size = size};
    return message->body;
}

void messages_post(void *body) {
    struct message *message = (struct message *)((char *)body - offsetof(struct message, body));
    inbox_post(&posted, &message->link);
}

bool messages_send(message_store *store, const void *body, size_t size) {
    void *copy = messages_new(store, size);
    if (copy)
        messages_post(memcpy(copy, body, size));
    return copy != NULL;
}

bool messages_store(struct session *session) {
    *held_end = inbox_take_all(&posted, NULL);
    while (*held_end)
        held_end = &(*held_end)->next;
    bool any = *unstored != NULL;
    for (; *unstored; unstored = &(*unstored)->next) {
        const struct message *message = (struct message *)*unstored;
        message->store(message->body, session);
    }
    if (any && refused)
        store_note(session, "storage",
                   "The file could not be written as fast as the program ran, "
                   "so some stacks, ranges or allocations are missing.");
    return messages_are_crowded();
}

void messages_after_commit(bool succeeded) {
    while (succeeded && held) {
        struct message *message = (struct message *)held;
        held = held->next;
        waiting_bytes -= message->size;
        free(message);
    }
    if (succeeded)
        held_end = &held;
    unstored = &held;
}
