#include "analyzer/import/write/kernel_match.h"

#include "analyzer/import/import.sql.h"
#include "analyzer/text/kernel_name.h"
#include "support/hash.h"

#include <string.h>

/* Hashes of a name's forms. A bare name is only a function's, as some tools are told to print. */
struct name_hashes {
    uint64_t exact, whole, function;
};

struct kernel {
    int64_t activity_id, device, name_id;
    struct name_hashes name;
    int64_t grid[3], block[3];
};

struct kernel_match {
    struct session *session;
    ARRAY(struct kernel) kernels;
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
        struct kernel kernel = {column_integer(row, 0), column_integer(row, 1),
                                column_integer(row, 2), .name = hash_name(column_text(row, 3))};
        for (int axis = 0; axis < 3; axis++) {
            kernel.grid[axis] = column_integer(row, 5 + axis);
            kernel.block[axis] = column_integer(row, 8 + axis);
        }
        ARRAY_PUSH(match->kernels, kernel);
        if (!match->device_name)
            stage_set_text(&match->device_name, column_text(row, 4));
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

static bool has_shape(const struct kernel *kernel, const struct launch_shape *shape) {
    return memcmp(kernel->grid, shape->grid, sizeof kernel->grid) == 0 &&
           memcmp(kernel->block, shape->block, sizeof kernel->block) == 0;
}

/* 0 for another kernel. Otherwise a likeness in name counts for more than one in shape. */
static int likeness(const struct kernel *kernel, const struct name_hashes *name,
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
    const struct kernel *best = NULL;
    int best_likeness = 0;
    bool tied = false;
    ARRAY_EACH (kernel, match->kernels) {
        int score = likeness(kernel, &name, &activity.shape);
        if (score > best_likeness) {
            best = kernel;
            best_likeness = score;
            tied = false;
        } else if (best && score == best_likeness) {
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

int64_t kernel_match_find(struct kernel_match *match, struct stage *stage, int64_t staged_id,
                          int64_t process) {
    struct activity_row activity = *stage_activity(stage, staged_id);
    bool added = false;
    int64_t *id =
        memory_check(map_put(&match->found, &staged_id, sizeof staged_id, sizeof *id, &added));
    if (added)
        *id = search(match, stage_text(stage, activity.name_id), activity);
    if (!*id && !match->unmatched_launches++)
        match->first_unmatched = memory_copy_text(stage_text(stage, activity.name_id));
    const struct staged_device *device = stage_find_device(stage, process, activity.device);
    if (device && device->name && match->device_name &&
        strcmp(device->name, match->device_name) != 0)
        stage_set_text(&match->other_device_name, device->name);
    return *id;
}

void kernel_match_warn(const struct kernel_match *match, struct stage *stage) {
    if (match->unmatched_launches)
        ARRAY_PUSH(stage->warnings,
                   memory_format("Launches that fit no one kernel of the session are kept under "
                                 "their own names: %lld, such as %.200s.",
                                 (long long)match->unmatched_launches, match->first_unmatched));
    if (match->other_device_name)
        ARRAY_PUSH(stage->warnings,
                   memory_format("The counters were measured on %s, but the session ran on %s.",
                                 match->other_device_name, match->device_name));
}
