/* The thunks of thunks.h and the hooks of lookup.c, for aarch64. */
#ifdef __aarch64__

#include "preload/intercept/thunks.h"

    .text
    .balign 4

/* x9, x16 and x17 carry no argument. */
enter_wrapper:
    .cfi_startproc
    mrs x9, tpidr_el0
    adrp x17, :gottprel:thunk_taken
    ldr x17, [x17, :gottprel_lo12:thunk_taken]
    str w16, [x9, x17]
    lsr w16, w16, 3 /* THUNK_SLOTS */
    adrp x17, THUNK_WRAPPERS
    add x17, x17, :lo12:THUNK_WRAPPERS
    ldr x16, [x17, x16, lsl 3]
    br x16
    .cfi_endproc

#define PLUS_ONE(...) +1

    .balign THUNK_SIZE
    .globl THUNKS
    .hidden THUNKS
THUNKS:
    .cfi_startproc
    .set thunk, 0
    .rept (BLAS_FUNCTION_COUNT EACH_ENTRY_POINT(PLUS_ONE)) * THUNK_SLOTS
    hint 34 /* bti c */
    mov w16, thunk
    b enter_wrapper
    .balign THUNK_SIZE
    .set thunk, thunk + 1
    .endr
    .cfi_endproc

/* Jumps to the function that lookup.c picks, so that it sees the caller's return address. */
    .macro hook name
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
    hint 34
    stp x29, x30, [sp, -32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    stp x0, x1, [sp, 16]
    bl lookup_choose_\name
    mov x16, x0
    ldp x0, x1, [sp, 16]
    ldp x29, x30, [sp], 32
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    br x16
    .cfi_endproc
    .size \name, . - \name
    .endm

    .globl dlsym_versioned
    .type dlsym_versioned, %function
    .symver dlsym_versioned, dlsym@GLIBC_2.17
dlsym_versioned:
    hint 34
    hook dlsym
    hook dlopen

#endif
    .section .note.GNU-stack, "", %progbits
