#include "preload/intercept/blas/libraries.h"

#include "preload/base/redirect.h"
#include "preload/intercept/thunks.h"
#include "support/macros.h"

#include <string.h>

/* A version takes two: one for cuBLAS and one for cuBLASLt. */
static struct blas_library libraries[THUNK_SLOTS];
static atomic_bool has_gaps;

static size_t number_of(const struct blas_library *library, int function) {
    return (size_t)(ENTRY_POINT_COUNT + function) * THUNK_SLOTS + (size_t)(library - libraries);
}

static void *thunk_of(const struct blas_library *library, int function) {
    return thunks_address(number_of(library, function));
}

static void *target_of(const struct blas_library *library, int function) {
    return thunk_targets[number_of(library, function)];
}

struct blas_call blas_libraries_route(uint32_t thunk, const uint64_t *words) {
    return (struct blas_call){&BLAS_FUNCTIONS[thunk / THUNK_SLOTS - ENTRY_POINT_COUNT],
                              &libraries[thunk % THUNK_SLOTS], words};
}

static void *choose_thunk(const char *name, void *target, void *data) {
    const struct blas_library *library = data;
    for (int i = 0; i < BLAS_FUNCTION_COUNT; i++)
        if (target_of(library, i) == target &&
            (!name || strcmp(name, BLAS_FUNCTIONS[i].symbol) == 0))
            return thunk_of(library, i);
    return NULL;
}

static bool change_references(const struct loaded_object *object, void *data) {
    const struct blas_library *library = data;
    uintptr_t low = UINTPTR_MAX, high = 0;
    for (int i = 0; i < BLAS_FUNCTION_COUNT; i++) {
        low = target_of(library, i) ? MIN(low, (uintptr_t)target_of(library, i)) : low;
        high = MAX(high, (uintptr_t)target_of(library, i) + 1);
    }
    struct redirect redirect = {.object = object};
    redirect_references(&redirect, low, high, choose_thunk, data);
    if (!redirect_finish(&redirect))
        has_gaps = true;
    return false;
}

static bool has_section(const struct loaded_object *object, void *dynamic) {
    return object->dynamic == dynamic;
}

/* That of a library which was at the same address, or else one whose library is not loaded. */
static struct blas_library *find_slot(const struct loaded_object *object) {
    for (int i = 0; i < THUNK_SLOTS; i++)
        if (libraries[i].dynamic == object->dynamic)
            return &libraries[i];
    for (int i = 0; i < THUNK_SLOTS; i++)
        if (!loaded_objects_visit(has_section, (void *)libraries[i].dynamic))
            return &libraries[i];
    return NULL;
}

/* Packagers add a hash to the name. A library that has been taken over gives some thunk. */
static bool is_new_library(const struct loaded_object *object) {
    static const char NAME[] = "libcublas";
    if (strncmp(loaded_object_name(object), NAME, sizeof NAME - 1) != 0)
        return false;
    for (int i = 0; i < BLAS_FUNCTION_COUNT; i++) {
        const Elf64_Sym *symbol = loaded_object_find_function(object, BLAS_FUNCTIONS[i].symbol);
        if (symbol)
            return loaded_object_segment(object, (void *)(object->bias + symbol->st_value));
    }
    return false;
}

static bool take_over_if_new(const struct loaded_object *object, void *unused) {
    (void)unused;
    struct blas_library *library = is_new_library(object) ? find_slot(object) : NULL;
    if (!library)
        return false;
    library->dynamic = object->dynamic;
    library->get_layout =
        loaded_object_function_address(object, "cublasLtMatrixLayoutGetAttribute");
    library->get_product = loaded_object_function_address(object, "cublasLtMatmulDescGetAttribute");
    library->has_read_environment = false;
    struct redirect redirect = {.object = object};
    for (int i = 0; i < BLAS_FUNCTION_COUNT; i++) {
        Elf64_Sym *symbol = loaded_object_find_function(object, BLAS_FUNCTIONS[i].symbol);
        void *function = loaded_object_address(object, symbol);
        if (function == thunk_of(library, i)) /* From an attempt that failed in part. */
            continue;
        thunk_targets[number_of(library, i)] = function;
        if (symbol)
            redirect_definition(&redirect, symbol, thunk_of(library, i));
    }
    if (!redirect_finish(&redirect))
        has_gaps = true;
    loaded_objects_visit(change_references, library);
    return false;
}

void blas_libraries_take_over_new(void) {
    loaded_objects_visit(take_over_if_new, NULL);
}

bool blas_libraries_have_gaps(void) {
    return has_gaps;
}
