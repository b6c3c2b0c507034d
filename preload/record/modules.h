/* Says which loaded file each return address is in, and stores that file's path and build id. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct frame {
    int64_t module_id; /* 0 for generated code. */
    int64_t address;   /* Less the module's load bias. */
};

/* For the calling thread's own stack, never under a lock of ours. Leaves out the recorder's frames
 * at its top, and returns how many remain. */
int modules_locate(void *const *addresses, int count, struct frame *frames);

/* Whether every file that has been in a stack is loaded still. Never under a lock of ours. */
bool modules_are_all_loaded(void);
