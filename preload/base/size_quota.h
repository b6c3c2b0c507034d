/* Divides --max-size among the things that could otherwise fill it. Any thread. */
#pragma once

#include <stdint.h>

/* Each value is a divisor: kernel code may take a twelfth of --max-size. */
enum size_quota {
    QUOTA_CODE = 12,
    QUOTA_STACKS = 12,
    QUOTA_ARGUMENTS = 32,
    QUOTA_STREAMS = 64,
    QUOTA_THREADS = 64,
    QUOTA_MESSAGES = 12, /* Those that wait for the writer. */
    QUOTA_SUMMARIES = 16,
    QUOTA_COMMIT = 20, /* What one transaction adds, and so the size of the journal. */
    QUOTA_PENDING_ROWS = 16,
};

/* A generous estimate, for turning a quota into a number of rows. */
enum { QUOTA_BYTES_PER_ROW = 64 };

/* The quota, but at most `max_bytes`. Without --max-size, it is `max_bytes`. */
int64_t size_quota_bytes(enum size_quota quota, int64_t max_bytes);
