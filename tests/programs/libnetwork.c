/* Preloaded, it makes every folder look as if it were on NFS. */
#include <linux/magic.h>
#include <sys/vfs.h>

int statfs(const char *file, struct statfs *buf) {
    (void)file;
    *buf = (struct statfs){.f_type = NFS_SUPER_MAGIC};
    return 0;
}
