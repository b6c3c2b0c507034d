/* Says which host module (the program or a shared library) each return address is in, and stores
 * that module's path and build id. On the program's threads, and never under our lock, since it
 * asks the dynamic loader. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct return_address {
    int64_t module_id; /* 0 for generated code. */
    int64_t address;   /* Less the module's load bias. */
};

/* The addresses must be of the calling thread's own stack, which keeps their modules loaded. Leaves
 * out the recorder's frames at the top, and returns how many remain. */
int host_modules_locate(void *const *addresses, int count, struct return_address *frames);

/* Whether every module that has been in a stack is still loaded. */
bool host_modules_are_all_loaded(void);
