#include "analyzer/import/write/conversion.h"

#include "analyzer/import/read/progress.h"
#include "analyzer/import/write/conversion.sql.h"

enum { PROGRESS_ROWS = 1 << 14, MOST_REMEMBERED = 1 << 14, MOST_CACHED_IDS = 1 << 16 };

int64_t *conversion_remembered(struct map *map, int64_t a, int64_t b, int64_t c) {
    const int64_t key[] = {a, b, c};
    if (map_count(map) >= MOST_CACHED_IDS && !map_get(map, key, sizeof key))
        map_remove(map, map_first(map));
    return memory_check(map_put(map, key, sizeof key, sizeof(int64_t), NULL));
}

int64_t conversion_name(struct conversion *conversion, int64_t staged_id) {
    return staged_id ? store_name(conversion->session, staging_text(conversion->staging, staged_id))
                     : 0;
}

static void store_device_once(struct conversion *conversion, int64_t device) {
    bool added = false;
    memory_check(map_put(&conversion->stored_devices, &device, sizeof device, 1, &added));
    if (!added || device == UNKNOWN ||
        session_run(conversion->session, SQL_HAS_DEVICE, VALUES(value_integer(device))) == 1)
        return;
    const struct staged_device unknown = {.limits = device_limits_unknown()};
    const struct staged_device *found =
        staging_find_device(conversion->staging, conversion->process, device);
    if (!found)
        found = &unknown;
    store_device(conversion->session, device, found->name, found->uuid, &found->limits);
}

static int64_t copy_activity(struct conversion *conversion, int64_t staged_id, int64_t api_id) {
    struct staging *staging = conversion->staging;
    struct activity_row row = *staging_activity(staging, staged_id);
    store_device_once(conversion, row.device);
    row.api_id = api_id;
    row.name_id = conversion_name(conversion, row.name_id);
    row.symbol_id = conversion_name(conversion, row.symbol_id);
    return store_activity(conversion->session, &row);
}

int64_t conversion_activity(struct conversion *conversion, int64_t staged_id, int64_t api_id) {
    const int64_t key[] = {staged_id, api_id};
    if (map_count(&conversion->activity_ids) >= MOST_REMEMBERED)
        map_clear(&conversion->activity_ids);
    int64_t *id =
        memory_check(map_put(&conversion->activity_ids, key, sizeof key, sizeof *id, NULL));
    if (!*id)
        *id = copy_activity(conversion, staged_id, api_id);
    return *id;
}

struct api_traits conversion_api_traits(struct conversion *conversion, int64_t staged_id) {
    if (map_count(&conversion->api_traits) >= MOST_REMEMBERED)
        map_clear(&conversion->api_traits);
    bool added = false;
    struct api_traits *traits = memory_check(
        map_put(&conversion->api_traits, &staged_id, sizeof staged_id, sizeof *traits, &added));
    if (added)
        *traits = cuda_api_traits(staging_text(conversion->staging, staged_id));
    return *traits;
}

void conversion_stream(struct conversion *conversion, int64_t device, int64_t stream) {
    const int64_t key[] = {device, stream};
    if (device == UNKNOWN || stream == UNKNOWN ||
        map_get(&conversion->stored_streams, key, sizeof key))
        return;
    if (map_count(&conversion->stored_streams) >= MOST_REMEMBERED)
        map_clear(&conversion->stored_streams);
    memory_check(map_put(&conversion->stored_streams, key, sizeof key, 1, NULL));
    STORE_ROW(conversion->session, stream_row, .device = device, .stream = stream);
    FOR_EACH_ROW (conversion->staging->database, stream_detail_row, detail, SQL_WHERE_STREAM_DETAIL,
                  VALUES(value_integer(conversion->process), value_integer(stream)))
        STORE_ROW(conversion->session, stream_row, .device = device, .stream = stream,
                  .kind = detail.kind, .priority = detail.priority, .name = detail.name);
}

void conversion_count_row(struct conversion *conversion) {
    /* Most events are calls, which two passes count. */
    if (++conversion->rows_done % PROGRESS_ROWS == 0)
        progress_show("writing",
                      (double)conversion->rows_done / (2 * (double)conversion->staging->events));
}

void conversion_clear(struct conversion *conversion) {
    map_clear(&conversion->stored_devices);
    map_clear(&conversion->stored_streams);
    map_clear(&conversion->activity_ids);
    map_clear(&conversion->api_traits);
    map_clear(&conversion->stacks);
    map_clear(&conversion->python_stacks);
    ARRAY_FREE(conversion->stack_apis);
}
