/* Carries the paths of NVTX ranges from the program's threads to the rows that use them.
 *
 * A thread gets a handle for a path, and puts that in its records. The text stays in memory, and is
 * stored only with a row that needs it. So a name for each request costs the file nothing while its
 * rows wait, and a path that was deleted with old rows is simply stored again. Memory is bounded: a
 * text is freed once it has left its thread's cache and no record has its handle. */
#pragma once

#include "schema/session.h"
#include "support/map.h"

/* Only its own thread may use one. A zeroed one is empty. */
struct path_cache {
    struct map paths;
    size_t size_bytes;
};

/* The handle for these names, outermost first, or 0 if there is no room. A handle that the cache
 * gave earlier may no longer be put in a new record. */
uint32_t range_paths_intern(struct path_cache *cache, const char *const *names, int count);

/* While a handle is held it may be put in a message, however old it is. Any thread; accepts 0. */
void range_paths_hold(uint32_t handle);
void range_paths_release(uint32_t handle);

/* The rest is for the writer. */

/* The id of the path's row, or 0 for the handle 0. */
int64_t range_paths_store(uint32_t handle, struct session *session);

/* The same for a message, which cannot wait for the next commit: 0 if this one is too large. */
int64_t range_paths_store_if_room(uint32_t handle, struct session *session);

/* Freeing takes these steps. Call the first before collecting records and storing messages. If the
 * second returns true, name the handle of each record that still waits, and then sweep. */
void range_paths_before_collecting(void);
bool range_paths_after_commit(bool succeeded);
void range_paths_keep(uint32_t handle);
void range_paths_sweep(void);

/* Whether new paths of this size were stored since the last renewal, so that another would pay. */
bool range_paths_have_grown(int64_t size_bytes);

/* Between commits. Later rows use no path that is stored now: their ids start at the result. */
int64_t range_paths_renew(void);
