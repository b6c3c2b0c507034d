/* Carries to the writer what is rare or has no fixed size: a new stack, a device, an allocation.
 *
 * A message is some bytes and the function that stores them, so each module writes its own rows.
 * That function runs on the writer, and runs again if the commit fails. Messages are stored in the
 * order in which they were posted. Any thread may post, and the memory is bounded. */
#pragma once

#include "schema/store.h"

typedef void message_store(const void *body, struct session *session);

/* A zeroed body to fill in and post. NULL when the writer is too far behind. */
void *messages_new(message_store *store, size_t size);
void messages_post(void *body);

/* Whether over half of their memory is in use. */
bool messages_are_crowded(void);

/* Posts a copy of `body`. False when the writer is too far behind. */
bool messages_send(message_store *store, const void *body, size_t size);

/* On the writer: stores what has been posted. True if the uncommitted messages fill over half of
 * their memory, so that a commit is due. */
bool messages_store(struct session *session);

/* On the writer: frees the stored messages, or after a failure keeps them to be stored again. */
void messages_after_commit(bool succeeded);
