#include "analyzer/import/write/kernel_match.h"

#include "analyzer/import/write/kernel_match.sql.h"
#include "analyzer/text/kernel_name.h"
#include "analyzer/text/width.h"
#include "support/hash.h"

#include <string.h>

enum { QUOTED_NAME_WIDTH = 200 };

/* Hashes of a name as it is, normalised, and cut down to the function's bare name. */
struct name_hashes {
    uint64_t exact, whole, function;
};

struct session_kernel {
    int64_t activity_id, device, name_id;
    struct name_hashes name;
    int64_t grid[3], block[3];
};

struct kernel_match {
    struct session *session;
    ARRAY(struct session_kernel) kernels;
    struct map found; /* staged activity -> the session's, or 0 */
    char *device_name, *other_device_name, *first_unmatched;
    int64_t unmatched_launches;
};

static uint64_t hash_key(const char *name, enum name_detail detail) {
    char *key = kernel_name_key(name, detail);
    uint64_t hash = hash_bytes(0, key, strlen(key));
    free(key);
    return hash;
}

static struct name_hashes hash_name(const char *name) {
    return (struct name_hashes){hash_bytes(0, name, strlen(name)), hash_key(name, NAME_WHOLE),
                                hash_key(name, NAME_FUNCTION)};
}

struct kernel_match *kernel_match_new(struct session *session) {
    struct kernel_match *match = memory_zeroed(1, sizeof *match);
    match->session = session;
    sqlite3_stmt *row = session_query(session, SQL_LIST_SESSION_KERNELS, NO_VALUES);
    while (session_step(session, row)) {
        struct session_kernel kernel = {column_integer(row, 0), column_integer(row, 1),
                                        column_integer(row, 2),
                                        .name = hash_name(column_text(row, 3))};
        for (int axis = 0; axis < 3; axis++) {
            kernel.grid[axis] = column_integer(row, 5 + axis);
            kernel.block[axis] = column_integer(row, 8 + axis);
        }
        ARRAY_PUSH(match->kernels, kernel);
        if (!match->device_name)
            staging_set_text(&match->device_name, column_text(row, 4));
    }
    return match;
}

void kernel_match_free(struct kernel_match *match) {
    if (!match)
        return;
    ARRAY_FREE(match->kernels);
    map_clear(&match->found);
    free(match->device_name);
    free(match->other_device_name);
    free(match->first_unmatched);
    free(match);
}

static bool has_shape(const struct session_kernel *kernel, const struct launch_shape *shape) {
    return memcmp(kernel->grid, shape->grid, sizeof kernel->grid) == 0 &&
           memcmp(kernel->block, shape->block, sizeof kernel->block) == 0;
}

/* 0 if the names differ. An exact name scores above a normalised one, and that above a bare one. An
 * equal launch shape breaks ties. */
static int similarity(const struct session_kernel *kernel, const struct name_hashes *name,
                      const struct launch_shape *shape) {
    bool bare = name->whole == name->function || kernel->name.whole == kernel->name.function;
    int level = kernel->name.exact == name->exact ? 3
                : kernel->name.whole == name->whole
                    ? 2
                    : bare && kernel->name.function == name->function;
    return level ? 2 * level + has_shape(kernel, shape) : 0;
}

static int64_t search(struct kernel_match *match, const char *text, struct activity_row activity) {
    struct name_hashes name = hash_name(text);
    const struct session_kernel *best = NULL;
    int best_similarity = 0;
    bool tied = false;
    ARRAY_EACH (kernel, match->kernels) {
        int score = similarity(kernel, &name, &activity.shape);
        if (score > best_similarity) {
            best = kernel;
            best_similarity = score;
            tied = false;
        } else if (best && score == best_similarity) {
            tied = tied || kernel->name.exact != best->name.exact;
            if (kernel->device == activity.device && best->device != activity.device)
                best = kernel;
        }
    }
    if (!best || tied)
        return 0;
    if (has_shape(best, &activity.shape))
        return best->activity_id;
    activity.name_id = best->name_id;
    activity.device = best->device;
    return store_activity(match->session, &activity);
}

int64_t kernel_match_find(struct kernel_match *match, struct staging *staging, int64_t staged_id,
                          int64_t process) {
    struct activity_row activity = *staging_activity(staging, staged_id);
    bool added = false;
    int64_t *id =
        memory_check(map_put(&match->found, &staged_id, sizeof staged_id, sizeof *id, &added));
    if (added)
        *id = search(match, staging_text(staging, activity.name_id), activity);
    if (!*id && !match->unmatched_launches++)
        match->first_unmatched = memory_copy_text(staging_text(staging, activity.name_id));
    const struct staged_device *device = staging_find_device(staging, process, activity.device);
    if (device && device->name && match->device_name &&
        strcmp(device->name, match->device_name) != 0)
        staging_set_text(&match->other_device_name, device->name);
    return *id;
}

void kernel_match_warn(const struct kernel_match *match, struct staging *staging) {
    if (match->unmatched_launches)
        ARRAY_PUSH(staging->warnings,
                   memory_format("Launches that fit no one kernel of the session are kept under "
                                 "their own names: %lld, such as %.*s.",
                                 (long long)match->unmatched_launches,
                                 width_head(match->first_unmatched, QUOTED_NAME_WIDTH),
                                 match->first_unmatched));
    if (match->other_device_name)
        ARRAY_PUSH(staging->warnings,
                   memory_format("The counters were measured on %s, but the session ran on %s.",
                                 match->other_device_name, match->device_name));
}
