/* Tells whether the process that a session names has ended. */
#pragma once

#include <stdint.h>

enum process_state {
    PROCESS_MAY_LIVE, /* It does, or it is on another host, or the session does not say. */
    PROCESS_ZOMBIE,
    PROCESS_GONE,
};

/* `host` may be NULL, and `pid` UNKNOWN. */
enum process_state process_state_of(const char *host, int64_t pid);
