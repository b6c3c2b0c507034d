/* The thunks of thunks.h and the hooks of lookup.c, for x86-64. */
#ifdef __x86_64__

#include "preload/intercept/thunks.h"

    .text

/* r10 and r11 carry no argument. */
enter_wrapper:
    .cfi_startproc
    movq thunk_taken@gottpoff(%rip), %r10
    movl %r11d, %fs:(%r10)
    shrl $3, %r11d /* THUNK_SLOTS */
    leaq THUNK_WRAPPERS(%rip), %r10
    jmp *(%r10, %r11, 8)
    .cfi_endproc

#define PLUS_ONE(...) +1

    .balign THUNK_SIZE
    .globl THUNKS
    .hidden THUNKS
THUNKS:
    .cfi_startproc
    .set thunk, 0
    .rept (BLAS_FUNCTION_COUNT EACH_ENTRY_POINT(PLUS_ONE)) * THUNK_SLOTS
    endbr64
    movl $thunk, %r11d
    jmp enter_wrapper
    .balign THUNK_SIZE
    .set thunk, thunk + 1
    .endr
    .cfi_endproc

/* Jumps to the function that lookup.c picks, so that it sees the caller's return address. */
    .macro hook name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    endbr64
    pushq %rdi
    .cfi_adjust_cfa_offset 8
    pushq %rsi
    .cfi_adjust_cfa_offset 8
    subq $8, %rsp
    .cfi_adjust_cfa_offset 8
    call lookup_choose_\name
    addq $8, %rsp
    .cfi_adjust_cfa_offset -8
    popq %rsi
    .cfi_adjust_cfa_offset -8
    popq %rdi
    .cfi_adjust_cfa_offset -8
    jmp *%rax
    .cfi_endproc
    .size \name, . - \name
    .endm

    .globl dlsym_versioned
    .type dlsym_versioned, @function
    .symver dlsym_versioned, dlsym@GLIBC_2.2.5
dlsym_versioned:
    endbr64
    hook dlsym
    hook dlopen

#endif
    .section .note.GNU-stack, "", %progbits
