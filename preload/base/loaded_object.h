/* Reads the dynamic symbols of a program or library as it lies in memory.
 *
 * Unlike `dlsym`, nothing here changes what `dlerror` gives, or allocates. Any thread, but never
 * under our lock. An object and what it points to are valid for as long as it stays loaded, which
 * is certain only during a visit. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct loaded_object {
    uintptr_t bias;
    const char *path; /* Empty for the program. */
    const Elf64_Phdr *segments;
    int segment_count;
    const Elf64_Dyn *dynamic;
};

/* Returns true to end the walk. No object comes or goes meanwhile, and no other thread is in a
 * visit. A visitor may walk again, but may call no other function of the dynamic loader. */
typedef bool loaded_object_visitor(const struct loaded_object *object, void *data);

/* Visits in load order, which for the objects loaded at start-up is also the order of search.
 * Returns whether a visitor ended the walk. Another thread may still be relocating an object. */
bool loaded_objects_visit(loaded_object_visitor *visit, void *data);

/* Calls `act` as if in a visit, at a moment when no other thread is part of the way through
 * loading, so that every object is relocated and has its final page protections. */
void loaded_objects_freeze(void (*act)(void *data), void *data);

/* How many objects have ever been loaded, and unloaded. */
struct load_counts {
    uint64_t loads, unloads;
};
struct load_counts loaded_objects_count(void);

/* False if no object holds the address. */
bool loaded_object_at(const void *address, struct loaded_object *object);

/* The loadable segment that holds the address, or NULL. */
const Elf64_Phdr *loaded_object_segment(const struct loaded_object *object, const void *address);

/* An entry of the dynamic section, as a number or as an address; 0 or NULL if there is none. */
uint64_t loaded_object_number(const struct loaded_object *object, int64_t tag);
void *loaded_object_table(const struct loaded_object *object, int64_t tag);

/* The last part of a path. Not `basename`, of which a program may have its own. */
const char *loaded_object_file_name(const char *path);

/* The name under which others link to it: its soname, or else its file's name. */
const char *loaded_object_name(const struct loaded_object *object);

/* The default version of a function that the object exports. NULL for a variable of that name. */
Elf64_Sym *loaded_object_find_function(const struct loaded_object *object, const char *name);

/* What a reference to that function binds to, or NULL. */
void *loaded_object_function_address(const struct loaded_object *object, const char *name);

/* The address of a variable that the object exports, or NULL. */
void *loaded_object_find_variable(const struct loaded_object *object, const char *name);

/* What a reference to that function binds to. NULL if `symbol` is. */
void *loaded_object_address(const struct loaded_object *object, const Elf64_Sym *symbol);
