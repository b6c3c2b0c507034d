#include "preload/base/driver_libraries.h"

#include "preload/base/loader.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What `dlsym` would search, given the handle of the first library with the driver's name. */
static struct driver_libraries *_Atomic kept;
static void *(*_Atomic unwrapper)(void *address);

static bool is_drivers_name(const char *name) {
    static const char NAME[] = "libcuda.so";
    size_t length = sizeof NAME - 1;
    return strncmp(name, NAME, length) == 0 && (!name[length] || name[length] == '.');
}

static bool has_drivers_name(const struct loaded_object *object) {
    return is_drivers_name(loaded_object_file_name(object->path)) ||
           is_drivers_name(loaded_object_name(object));
}

static bool depends_on(const struct loaded_object *object, const struct loaded_object *other) {
    const char *names = loaded_object_table(object, DT_STRTAB);
    for (const Elf64_Dyn *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp(loaded_object_file_name(names + entry->d_un.d_val),
                                                loaded_object_name(other)) == 0)
            return true;
    return false;
}

static void add(struct driver_libraries *libraries, const struct loaded_object *object) {
    for (int i = 0; i < libraries->count; i++)
        if (libraries->items[i].dynamic == object->dynamic)
            return;
    if (libraries->count < DRIVER_LIBRARY_LIMIT)
        libraries->items[libraries->count++] = *object;
}

struct library_search {
    struct driver_libraries *found;
    const struct loaded_object *named;
    bool wants_only_first;
};

static bool add_if_behind(const struct loaded_object *object, void *data) {
    const struct library_search *search = data;
    if (depends_on(search->named, object) && loaded_object_find_function(object, "cuInit"))
        add(search->found, object);
    return false;
}

static bool add_if_named(const struct loaded_object *object, void *data) {
    struct library_search *search = data;
    if (!has_drivers_name(object))
        return false;
    add(search->found, object);
    search->named = object;
    loaded_objects_visit(add_if_behind, search);
    return search->wants_only_first;
}

void driver_libraries_list(struct driver_libraries *libraries) {
    libraries->count = 0;
    loaded_objects_visit(add_if_named, &(struct library_search){.found = libraries});
}

struct export_search {
    const char *name;
    const void *address;
    bool is_found;
};

static void search_exports(void *data) {
    struct export_search *search = data;
    struct driver_libraries libraries;
    driver_libraries_list(&libraries);
    for (int i = 0; i < libraries.count; i++)
        search->is_found |=
            loaded_object_function_address(&libraries.items[i], search->name) == search->address;
}

bool driver_libraries_export(const char *name, const void *address) {
    struct export_search search = {name, address, false};
    loaded_objects_freeze(search_exports, &search);
    return search.is_found;
}

void driver_libraries_set_unwrapper(void *(*unwrap)(void *address)) {
    unwrapper = unwrap;
}

void driver_libraries_before_close(void) {
    static atomic_bool is_pinned;
    const struct driver_libraries *libraries = kept;
    if (!libraries || is_pinned)
        return;
    loader_pin(libraries->items[0].path);
    is_pinned = true;
}

/* The main thread gets here in `exit`, whose handlers may yet read its `dlerror`. */
static void before_thread_ends(void *unused) {
    (void)unused;
    if (syscall(SYS_gettid) != getpid())
        driver_libraries_before_close();
}

static void list_first(void *libraries) {
    loaded_objects_visit(add_if_named,
                         &(struct library_search){.found = libraries, .wants_only_first = true});
}

/* `dlopen` would keep the driver loaded, but reset `dlerror`. glibc also keeps a library while a
 * thread has a destructor to run on its behalf, which lasts until `dlopen` can do no harm. */
static const struct driver_libraries *keep(void) {
    extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *); // NOLINT: glibc's name
    if (kept)
        return kept;
    struct driver_libraries found = {0}, *none = NULL;
    loaded_objects_freeze(list_first, &found);
    struct driver_libraries *copy = found.count ? malloc(sizeof *copy) : NULL;
    if (!copy)
        return NULL;
    *copy = found;
    __cxa_thread_atexit_impl(before_thread_ends, NULL, (void *)found.items[0].dynamic);
    if (!atomic_compare_exchange_strong(&kept, &none, copy))
        free(copy);
    return kept;
}

void *driver_libraries_function(const char *name) {
    const struct driver_libraries *libraries = keep();
    void *found = NULL;
    for (int i = 0; libraries && i < libraries->count && !found; i++)
        found = loaded_object_function_address(&libraries->items[i], name);
    return unwrapper ? unwrapper(found) : found;
}

bool driver_libraries_are_kept(void) {
    return kept;
}
