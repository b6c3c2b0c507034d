#include "preload/base/size_quota.h"

#include "preload/base/settings.h"
#include "support/macros.h"

int64_t size_quota_bytes(enum size_quota quota, int64_t max_bytes) {
    int64_t max_size_bytes = settings_get()->max_size_bytes;
    return max_size_bytes ? MIN(max_size_bytes / quota, max_bytes) : max_bytes;
}
