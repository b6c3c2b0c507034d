/* Knows how large the session may be, and divides that among the things that could otherwise fill
 * it. The bound is --max-size, or what the disk can spare if that is less. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each value is a divisor: kernel code may take a twelfth of the bound. */
enum size_quota {
    QUOTA_WHOLE = 1,
    QUOTA_CODE = 12,
    QUOTA_STACKS = 12,
    QUOTA_PYTHON_STACKS = 12,
    QUOTA_COMBINED_STACKS = 32,
    QUOTA_MODULES = 64,
    QUOTA_ARGUMENTS = 32,
    QUOTA_SIGNATURES = 32, /* Of library calls. */
    QUOTA_COLLECTIVES = 16,
    QUOTA_COMMUNICATORS = 64,
    QUOTA_STREAMS = 32,
    QUOTA_THREADS = 32,
    QUOTA_MESSAGES = 12, /* Those that wait for the writer. */
    QUOTA_SUMMARIES = 16,
    QUOTA_NAMES = 8,      /* With the activities and graphs that have them. */
    QUOTA_OPEN_ROWS = 16, /* Each of old live allocations, and old ranges that have not ended. */
    QUOTA_COMMIT = 20,    /* What one transaction adds, and so the size of the journal. */
    QUOTA_PENDING_ROWS = 16,
};

/* A generous estimate, for turning a quota into a number of rows. */
enum { QUOTA_BYTES_PER_ROW = 64 };

/* The quota, but at most `max_bytes`. With no bound, it is `max_bytes`. It can change. */
int64_t size_quota_bytes(enum size_quota quota, int64_t max_bytes);

/* On the writer: what the disk can spare for this session, or 0 for no bound. */
void size_quota_set_allowance(int64_t size_bytes);

/* Whether the disk sets the bound, and not --max-size. */
bool size_quota_is_set_by_disk(void);

/* The opening of a note on what was left out, such as "To stay within --max-size". */
const char *size_quota_reason(void);
