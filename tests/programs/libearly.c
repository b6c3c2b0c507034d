/* A preloaded allocator, as heap profilers are: it calls `dlsym` from its first `malloc`, before
 * any other library's constructor, and cannot serve an allocation until that returns. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

static void *find(const char *name) {
    static __thread bool finding __attribute__((tls_model("initial-exec")));
    if (finding)
        abort();
    finding = true;
    void *found = dlsym(RTLD_NEXT, name);
    finding = false;
    return found;
}

void *malloc(size_t size) {
    static void *(*next)(size_t);
    next = next ? next : find("malloc");
    return next(size);
}

void *calloc(size_t nmemb, size_t size) {
    static void *(*next)(size_t, size_t);
    next = next ? next : find("calloc");
    return next(nmemb, size);
}

__attribute__((constructor)) static void allocate_early(void) {
    void *volatile block = malloc(1);
    free(block);
}
