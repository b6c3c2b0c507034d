#include "preload/origin/python/code_frees.h"

typedef void (*destructor)(void *object);

_Atomic uint32_t code_frees[1 << CODE_FREES_BITS];

static _Atomic destructor pythons_own;

static _Atomic destructor *slot_of(const struct python_interpreter *python) {
    return (_Atomic destructor *)(python->code_type + python->layout.type_destructor);
}

static void count_and_free(void *code) {
    atomic_fetch_add_explicit(code_frees_at((uintptr_t)code), 1, memory_order_relaxed);
    pythons_own(code);
}

void code_frees_start(const struct python_interpreter *python) {
    if (python->layout.code_version != NO_FIELD)
        return;
    destructor found = atomic_load(slot_of(python));
    pythons_own = found;
    atomic_compare_exchange_strong(slot_of(python), &found, count_and_free);
}

bool code_frees_are_counted(const struct python_interpreter *python) {
    return atomic_load_explicit(slot_of(python), memory_order_relaxed) == count_and_free;
}
