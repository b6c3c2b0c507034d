#include "preload/record/messages.h"

#include "preload/record/bound.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WAITING_BYTES = 8 << 20 };

struct message {
    struct message *next;
    message_store *store;
    size_t size;
    alignas(max_align_t) char body[];
};

static struct message *_Atomic posted; /* Newest first. */
static _Atomic size_t waiting_bytes;
static _Atomic int64_t refused;

/* The writer's: oldest first, with those not stored yet from `*unstored`. */
static struct message *held, **unstored = &held, **held_end = &held;

static size_t room_bytes(void) {
    return bound_share(SHARE_MESSAGES, MOST_WAITING_BYTES);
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
    struct message *newest = posted;
    do
        message->next = newest;
    while (!atomic_compare_exchange_weak(&posted, &newest, message));
}

bool messages_send(message_store *store, const void *body, size_t size) {
    void *copy = messages_new(store, size);
    if (copy)
        messages_post(memcpy(copy, body, size));
    return copy != NULL;
}

bool messages_store(struct session *session) {
    for (struct message *message = atomic_exchange(&posted, NULL), *older; message;
         message = older) {
        older = message->next;
        message->next = *held_end;
        *held_end = message;
    }
    while (*held_end)
        held_end = &(*held_end)->next;
    bool any = *unstored != NULL;
    for (; *unstored; unstored = &(*unstored)->next)
        (*unstored)->store((*unstored)->body, session);
    if (any && refused)
        store_note(session, "storage",
                   "The file could not be written as fast as the program ran, "
                   "so some stacks, ranges or allocations are missing.");
    return waiting_bytes > room_bytes() / 2;
}

void messages_settle(bool committed) {
    while (committed && held) {
        struct message *message = held;
        held = message->next;
        waiting_bytes -= message->size;
        free(message);
    }
    if (committed)
        held_end = &held;
    unstored = &held;
}
