/* Reaching a driver entry point by each of the routes that programs take. */
#pragma once

#include "tests/programs/program.h"

#include <dlfcn.h>

/* Every argument of these entry points is an integer or a pointer, so one type can call them all.
 */
typedef uintptr_t word;
typedef CUresult (*entry_point)(word, word, word, word, word, word, word, word, word, word, word);

struct entry {
    const char *name, *symbol;
    int version;
    cuuint64_t flags;
    entry_point linked;
};

#define ENTRY_AS(identifier, name, suffix, form, version)                                          \
    ({                                                                                             \
        extern void identifier(void) __asm__(name suffix form);                                    \
        (struct entry){name, name suffix form, MAX(version, *(form) ? 7000 : 0),                   \
                       *(form) ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM                     \
                               : CU_GET_PROC_ADDRESS_LEGACY_STREAM,                                \
                       (entry_point)(identifier)};                                                 \
    })
#define JOIN(first, second) first##second
#define ENTRY_NUMBERED(number, ...) ENTRY_AS(JOIN(linked_, number), __VA_ARGS__)

/* Takes three string literals, which together are the exported symbol, and the version. */
#define ENTRY(...) ENTRY_NUMBERED(__COUNTER__, __VA_ARGS__)

/* `route` is linked, dlsym, resolver or old_resolver. */
static inline entry_point find_entry(const char *route, struct entry entry) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *found = NULL;
    if (strcmp(route, "linked") == 0)
        return entry.linked;
    if (strcmp(route, "dlsym") == 0)
        return dlsym(driver, entry.symbol);
    if (strcmp(route, "resolver") == 0) {
        __typeof__(cuGetProcAddress_v2) *resolve = dlsym(driver, "cuGetProcAddress_v2");
        CHECK(resolve(entry.name, &found, entry.version, entry.flags, NULL));
    } else {
        CUresult (*resolve)(const char *, void **, int, cuuint64_t) =
            dlsym(driver, "cuGetProcAddress");
        CHECK(resolve(entry.name, &found, entry.version, entry.flags));
    }
    return found;
}

static inline CUresult call_entry(const char *route, struct entry entry, const word w[11]) {
    return find_entry(route, entry)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9],
                                    w[10]);
}

#define CALL_BY(route, entry, ...)                                                                 \
    expect(call_entry(route, entry, (word[11]){__VA_ARGS__}), 0, "the call", __LINE__)
