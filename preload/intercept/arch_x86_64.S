/* The thunks of thunks.h and the dlsym hook of lookup.c, for x86-64. */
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

    .set thunk, 0
    .macro thunks symbol
    .globl \symbol
    .type \symbol, @function
    .size \symbol, THUNK_SIZE
\symbol:
    .rept THUNK_SLOTS
    endbr64
    movl $thunk, %r11d
    jmp enter_wrapper
    .balign THUNK_SIZE
    .set thunk, thunk + 1
    .endr
    .endm

#define THUNKS_OF(name, suffix, ...) thunks cu##name##suffix;

    .balign THUNK_SIZE
    .globl THUNKS
    .hidden THUNKS
THUNKS:
    .cfi_startproc
    EACH_ENTRY_POINT(THUNKS_OF)
    .cfi_endproc

/* Jumps to the function that lookup_choose picks, so that it sees the caller's return address. */
    .globl dlsym, dlsym_versioned
    .type dlsym, @function
    .type dlsym_versioned, @function
    .symver dlsym_versioned, dlsym@GLIBC_2.2.5
dlsym_versioned:
    .cfi_startproc
    endbr64
dlsym:
    endbr64
    movq (%rsp), %rdx
    pushq %rdi
    .cfi_adjust_cfa_offset 8
    pushq %rsi
    .cfi_adjust_cfa_offset 8
    pushq %rdx
    .cfi_adjust_cfa_offset 8
    call lookup_choose
    popq %rdx
    .cfi_adjust_cfa_offset -8
    popq %rsi
    .cfi_adjust_cfa_offset -8
    popq %rdi
    .cfi_adjust_cfa_offset -8
    jmp *%rax
    .cfi_endproc
    .size dlsym, . - dlsym

#endif
    .section .note.GNU-stack, "", %progbits
