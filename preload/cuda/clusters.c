#include "preload/cuda/clusters.h"

#include "preload/base/driver.h"
#include "preload/cuda/kernels.h"

#include <string.h>

enum { MAX_CACHED = 1 << 12 };

void clusters_set_size(struct launch_dimensions *shape, const CUlaunchAttributeValue *value) {
    shape->cluster[0] = (uint16_t)value->clusterDim.x;
    shape->cluster[1] = (uint16_t)value->clusterDim.y;
    shape->cluster[2] = (uint16_t)value->clusterDim.z;
}

/* This cannot be computed: a cluster must fit inside one group of multiprocessors, and no attribute
 * gives the sizes of those groups. */
static uint16_t ask_resident(const struct launch_dimensions *shape, CUfunction function,
                             CUstream stream) {
    CUlaunchAttribute size = {
        .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
        .value.clusterDim = {shape->cluster[0], shape->cluster[1], shape->cluster[2]}};
    CUlaunchConfig config = {
        shape->grid[0],  shape->grid[1],      shape->grid[2], shape->block[0], shape->block[1],
        shape->block[2], shape->shared_bytes, stream,         &size,           1};
    int count = 0;
    CUstreamCaptureMode mode = driver_relax_capture_mode();
    CUresult result = driver->function_count_clusters(&count, function, &config);
    driver_restore_capture_mode(mode);
    return result == CUDA_SUCCESS && count <= UINT16_MAX ? (uint16_t)count : 0;
}

/* Puts the size that applies into the key. False for no clusters, or clusters of one block. */
static bool resolve_size(struct activity_key *key) {
    uint16_t *size = key->shape.cluster;
    if (!size[0] && key->kernel)
        memcpy(size, key->kernel->cluster, sizeof key->shape.cluster);
    if ((uint64_t)size[0] * size[1] * size[2] > 1)
        return true;
    size[0] = size[1] = size[2] = 0;
    return false;
}

static struct activity_key without_grid(const struct activity_key *key) {
    struct activity_key gridless = *key;
    memset(gridless.shape.grid, 0, sizeof gridless.shape.grid);
    return gridless;
}

void clusters_complete_from_cache(const struct cluster_cache *cache, struct activity_key *key) {
    if (!key->kernel || !resolve_size(key))
        return;
    struct activity_key gridless = without_grid(key);
    const uint16_t *resident = map_get(&cache->answers.map, &gridless, sizeof gridless);
    key->shape.resident_clusters = resident ? *resident : 0;
}

void clusters_complete(struct cluster_cache *cache, struct activity_key *key, CUfunction function,
                       CUstream stream) {
    if (!resolve_size(key) || key->shape.resident_clusters)
        return;
    struct activity_key gridless = without_grid(key);
    bool added = false;
    uint16_t *resident = map_put(cache_validate(&cache->answers, 0, MAX_CACHED), &gridless,
                                 sizeof gridless, sizeof *resident, &added);
    if (resident && added)
        *resident = ask_resident(&key->shape, function, stream);
    key->shape.resident_clusters = resident ? *resident : 0;
}
