/* The bounded buffer of fixed-size records that carry rows from the program's threads to the
 * writer.
 *
 * A thread takes a record, fills it in and posts it to its own inbox. The writer may read it from
 * then on, to show work that is still under way. Whoever learns the outcome fills that in and calls
 * `records_finish`. After that only the writer touches the record, and frees it.
 *
 * A module that needs state of its own for a record keeps an array by `records_index`. Any thread
 * may call these functions, and none takes a lock. */
#pragma once

#include "preload/queue/activity_key.h"
#include "preload/queue/inbox.h"
#include "schema/rows.h"

/* Enough to ride out over half a second of a slow disk at 300,000 operations a second. */
enum { RECORD_LIMIT = 3 << 16 };

/* Dependencies get only this many, so that a flood of waits costs no operation its row. */
enum { DEPENDENCY_RECORD_LIMIT = RECORD_LIMIT / 4 };

enum record_type { RECORD_OPERATION, RECORD_CALL, RECORD_RANGE, RECORD_DEPENDENCY, RECORD_STALL };

/* What the timing source finds out about an operation. All but `has_run` are valid only once the
 * record is finished. */
struct operation_outcome {
    int64_t start_ns, duration_ns; /* On the device, or UNKNOWN. */
    uint16_t flags;                /* More of enum operation_flag. */
    uint16_t sticky_error;         /* That struck before the operation was seen to end, or 0. */
    atomic_bool has_run;           /* It has ended on the device. Its times may come much later. */
    bool delays_were_overhead; /* The stream's queue was empty, so they were no waits for room. */
};

struct operation_record {
    struct call_tally *tally;
    struct activity_key *exact_key; /* NULL if the tally's key is exact. The record owns it. */
    int64_t bytes;
    uint32_t arguments_id;
    int32_t stream; /* Its number, or -1 if unknown. */

    /* Time inside the timing source that the program's own call would have taken without it: to
     * load the kernel, and to wait for room in the stream's queue before and after the call. */
    int64_t loading_ns, delay_before_ns, delay_after_ns;

    struct operation_outcome outcome;
};

/* As a row of `dependencies`. A device is -1 where it and its stream are NULL. */
struct dependency_record {
    enum dependency_kind kind;
    int32_t device, stream, source_device, source_stream;
    int64_t record_ns;
};

struct record {
    struct inbox_link link;
    uint8_t type; /* enum record_type */
    atomic_bool is_finished;
    uint16_t flags; /* enum operation_flag */
    int32_t thread_id, result;
    uint32_t stack_id;
    uint32_t range_id; /* A handle of origin/range_paths.h. */
    uint32_t window;   /* See call/gate.h. */

    /* On the host: of the call, or of the range. A range has its duration once it is finished. */
    int64_t start_ns, duration_ns;

    union {
        struct operation_record operation;
        struct dependency_record dependency;
        uint16_t call_entry; /* An index into ENTRY_POINTS. */
        uint8_t range_kind;  /* enum range_kind */
    };
};

/* What ties an operation to a call of origin/library_calls.h. All zeros for none. */
struct library_link {
    int64_t call_id;
    uint32_t signature_id;
    uint32_t sequence; /* A collective's number, from 1, or 0 for NULL. */
};

/* A record with no outcome and all else zero, or NULL when there is none to spare. */
struct record *records_take(enum record_type type, int32_t thread_id);
void records_free(struct record *record);

/* Below RECORD_LIMIT, and different for all the records that are in use. */
uint32_t records_index(const struct record *record);

/* It lies outside the record, since most have none. Set it before the record is posted. */
struct library_link *records_library_link(const struct record *record);

static inline void records_finish(struct record *record) {
    atomic_store_explicit(&record->is_finished, true, memory_order_release);
}

static inline bool records_is_finished(const struct record *record) {
    return atomic_load_explicit(&record->is_finished, memory_order_acquire);
}

/* NULL stays NULL. */
static inline struct record *records_of_link(struct inbox_link *link) {
    return (struct record *)link;
}
