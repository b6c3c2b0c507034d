#include "preload/base/loaded_object.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

enum { VERSION_IS_HIDDEN = 0x8000 };

struct walk {
    loaded_object_visitor *visit;
    void *data;
};

static int visit_one(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    const struct walk *walk = data;
    struct loaded_object object = {info->dlpi_addr, info->dlpi_name, info->dlpi_phdr,
                                   info->dlpi_phnum, NULL};
    for (int i = 0; i < object.segment_count; i++)
        if (object.segments[i].p_type == PT_DYNAMIC)
            object.dynamic = (const void *)(object.bias + object.segments[i].p_vaddr);
    return object.dynamic && walk->visit(&object, walk->data);
}

bool loaded_objects_visit(loaded_object_visitor *visit, void *data) {
    return dl_iterate_phdr(visit_one, &(struct walk){visit, data});
}

static int copy_counts(struct dl_phdr_info *info, size_t size, void *counts) {
    (void)size;
    *(struct load_counts *)counts = (struct load_counts){info->dlpi_adds, info->dlpi_subs};
    return true;
}

struct load_counts loaded_objects_count(void) {
    struct load_counts counts = {0};
    dl_iterate_phdr(copy_counts, &counts);
    return counts;
}

struct frozen_action {
    void (*act)(void *data);
    void *data;
    uint64_t finished_loads;
    bool is_done;
};

static int act_unless_loading(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    struct frozen_action *action = data;
    action->is_done = info->dlpi_adds == action->finished_loads;
    if (action->is_done)
        action->act(action->data);
    return true;
}

/* glibc has two locks. `dl_iterate_phdr` holds the one for the list of objects, and `dladdr` waits
 * for the one that `dlopen` holds throughout. So what was in the list before `dladdr` has finished
 * loading after it. */
void loaded_objects_freeze(void (*act)(void *data), void *data) {
    struct frozen_action action = {.act = act, .data = data};
    while (!action.is_done) {
        action.finished_loads = loaded_objects_count().loads;
        dladdr(&action, &(Dl_info){0});
        dl_iterate_phdr(act_unless_loading, &action);
    }
}

const Elf64_Phdr *loaded_object_segment(const struct loaded_object *object, const void *address) {
    for (int i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - object->bias - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

struct holder_search {
    const void *address;
    struct loaded_object *holder;
};

static bool copy_if_holder(const struct loaded_object *object, void *data) {
    const struct holder_search *search = data;
    if (!loaded_object_segment(object, search->address))
        return false;
    *search->holder = *object;
    return true;
}

bool loaded_object_at(const void *address, struct loaded_object *object) {
    return loaded_objects_visit(copy_if_holder, &(struct holder_search){address, object});
}

uint64_t loaded_object_number(const struct loaded_object *object, int64_t tag) {
    for (const Elf64_Dyn *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc has added the bias already, unless the section is read-only, as the vDSO's is. */
void *loaded_object_table(const struct loaded_object *object, int64_t tag) {
    char *address = (char *)loaded_object_number(object, tag);
    return !address || loaded_object_segment(object, address) ? address : address + object->bias;
}

const char *loaded_object_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *loaded_object_name(const struct loaded_object *object) {
    uint64_t soname = loaded_object_number(object, DT_SONAME);
    return soname ? (const char *)loaded_object_table(object, DT_STRTAB) + soname
                  : loaded_object_file_name(object->path);
}

struct symbol_search {
    const char *name, *names;
    Elf64_Sym *symbols;
    const Elf64_Versym *versions;
    bool is_variable;
};

static bool is_wanted(const struct symbol_search *search, uint32_t index) {
    const Elf64_Sym *symbol = &search->symbols[index];
    int type = ELF64_ST_TYPE(symbol->st_info);
    bool is_of_kind =
        search->is_variable ? type == STT_OBJECT : type == STT_FUNC || type == STT_GNU_IFUNC;
    return symbol->st_shndx != SHN_UNDEF && is_of_kind &&
           !(search->versions && search->versions[index] & VERSION_IS_HIDDEN) &&
           strcmp(search->names + symbol->st_name, search->name) == 0;
}

/* The table has four numbers, a Bloom filter, the buckets, and a hash for each symbol from the
 * first exported one on. The lowest bit of a hash marks the end of its bucket. */
static Elf64_Sym *search_gnu_table(const struct symbol_search *search, const uint32_t *table) {
    uint32_t bucket_count = table[0], first_symbol = table[1], filter_words = table[2];
    const uint32_t *buckets = table + 4 + (size_t)2 * filter_words;
    const uint32_t *hashes = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *c = search->name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t stored = hashes[index - first_symbol];
        if ((stored | 1) == (hash | 1) && is_wanted(search, index))
            return &search->symbols[index];
        if (stored & 1)
            break;
    }
    return NULL;
}

/* The table has two counts, the buckets, and for each symbol the next in its bucket. */
static Elf64_Sym *search_system_v_table(const struct symbol_search *search, const uint32_t *table) {
    uint32_t bucket_count = table[0];
    const uint32_t *buckets = table + 2, *next = buckets + bucket_count;
    uint32_t hash = 0;
    for (const char *c = search->name; *c; c++) {
        hash = (hash << 4) + (unsigned char)*c;
        hash = (hash ^ (hash >> 24 & 0xF0)) & 0x0FFFFFFF;
    }
    for (uint32_t at = bucket_count ? buckets[hash % bucket_count] : 0; at; at = next[at])
        if (is_wanted(search, at))
            return &search->symbols[at];
    return NULL;
}

static Elf64_Sym *find_symbol(const struct loaded_object *object, const char *name,
                              bool is_variable) {
    struct symbol_search search = {name, loaded_object_table(object, DT_STRTAB),
                                   loaded_object_table(object, DT_SYMTAB),
                                   loaded_object_table(object, DT_VERSYM), is_variable};
    const uint32_t *table = loaded_object_table(object, DT_GNU_HASH);
    if (table)
        return search_gnu_table(&search, table);
    table = loaded_object_table(object, DT_HASH);
    return table ? search_system_v_table(&search, table) : NULL;
}

Elf64_Sym *loaded_object_find_function(const struct loaded_object *object, const char *name) {
    return find_symbol(object, name, false);
}

void *loaded_object_function_address(const struct loaded_object *object, const char *name) {
    return loaded_object_address(object, find_symbol(object, name, false));
}

void *loaded_object_find_variable(const struct loaded_object *object, const char *name) {
    return loaded_object_address(object, find_symbol(object, name, true));
}

void *loaded_object_address(const struct loaded_object *object, const Elf64_Sym *symbol) {
    if (!symbol)
        return NULL;
    void *address = (void *)(object->bias + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(uint64_t))address)(getauxval(AT_HWCAP));
    return address;
}
