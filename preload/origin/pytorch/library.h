/* Finds PyTorch in the process, and reaches its interface for observers, `at::RecordFunction`.
 *
 * That interface is C++, and private. So it is used only in the releases whose headers were
 * checked, and only if a record that we make has its fields where we expect them. Any thread, but
 * never under our lock. */
#pragma once

#include <assert.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Offsets in bytes, as scripts/pytorch-layout prints them. */
struct pytorch_layout {
    int last_minor;       /* It holds for 2.N up to this N. */
    bool has_old_strings; /* Those of libstdc++'s ABI from before C++11. */
    int thread, scope, sequence, inputs, forward_thread, is_async; /* In a record. */
    int sizes, elements;                                           /* In a tensor. */
};

/* PyTorch's own types. A record is open for as long as one operator, node or range lasts. */
struct pytorch_record;
struct pytorch_value {
    const char *object;
    uint32_t tag;
};

/* Enough for a record of ours. */
struct pytorch_record_space {
    alignas(16) char bytes[1024];
};

enum pytorch_scope { SCOPE_FUNCTION = 0, SCOPE_BACKWARD = 1, SCOPE_USER = 7 };

struct pytorch_library {
    const struct pytorch_layout *layout;
    const char *(*name)(const struct pytorch_record *record);
    bool (*is_tensor_list)(const struct pytorch_value *value);
    uint64_t (*next_sequence)(void); /* The number that this thread's next node will get. */
    int (*current_pass)(void);       /* The backward pass that this thread works on, or -1. */
    void (*construct)(void *record, uint8_t scope), (*destroy)(void *record);
    void (*remove)(uint64_t handle);
    bool (*has_observers)(void);
};

/* Filled in by a search that gives PYTORCH_USABLE. */
extern struct pytorch_library pytorch;

enum pytorch_support { PYTORCH_ABSENT, PYTORCH_REFUSED, PYTORCH_USABLE };

/* A refusal leaves a note in the session. One thread at a time, and not again unless it was absent.
 */
enum pytorch_support pytorch_search(void);

struct pytorch_observer {
    void (*start)(void); /* Defined by PYTORCH_START_FUNCTION. */
    void (*end)(const struct pytorch_record *record);
    unsigned scopes;   /* A bit for each. */
    bool needs_inputs; /* Refused, with a note, in releases where that could harm the program. */
};

/* Has every thread call the observer for the records that open from now on. Returns its handle. */
uint64_t pytorch_observe(struct pytorch_observer observer);

/* A thread takes one of PyTorch's locks at its first record after observers have changed. This has
 * it do so now. */
void pytorch_catch_up(void);

/* What it takes to make and destroy an empty record on this machine. */
int64_t pytorch_time_record_ns(void);

/* Defines `entry`, which PyTorch calls at a record's start, to call `function` with the record. It
 * returns an empty `unique_ptr`, which C++ does through a hidden pointer. */
#ifdef __aarch64__
#define PYTORCH_START_FUNCTION(entry, function)                                                    \
    __attribute__((used)) void entry##_body(const struct pytorch_record *record);                  \
    void entry##_body(const struct pytorch_record *record) {                                       \
        function(record);                                                                          \
    }                                                                                              \
    __attribute__((visibility("hidden"))) void entry(void);                                        \
    __asm__(".pushsection .text\n.balign 4\n.globl " #entry "\n.hidden " #entry "\n.type " #entry  \
            ", %function\n" #entry ":\nhint 34\nstr xzr, [x8]\nb " #entry "_body\n.popsection")
#else
#define PYTORCH_START_FUNCTION(entry, function)                                                    \
    static void **entry(void **context, const struct pytorch_record *record) {                     \
        function(record);                                                                          \
        *context = NULL;                                                                           \
        return context;                                                                            \
    }                                                                                              \
    static_assert(sizeof(void *) == 8, "The layouts are those of 64-bit builds.")
#endif

#define PYTORCH_FIELD(type, object, field)                                                         \
    (*(type const *)((const char *)(object) + pytorch.layout->field))

static inline enum pytorch_scope pytorch_scope_of(const struct pytorch_record *record) {
    return PYTORCH_FIELD(uint8_t, record, scope);
}

/* Such a record stands for work that goes on elsewhere, and any thread may end it. */
static inline bool pytorch_is_async(const struct pytorch_record *record) {
    return PYTORCH_FIELD(bool, record, is_async);
}

/* A node's own number, or for other records that autograd sees, that of the next node. Else -1. */
static inline int64_t pytorch_sequence_of(const struct pytorch_record *record) {
    return PYTORCH_FIELD(int64_t, record, sequence);
}

/* PyTorch's number for the record's thread, and for the thread that made a node. */
static inline uint64_t pytorch_thread_of(const struct pytorch_record *record) {
    return PYTORCH_FIELD(uint64_t, record, thread);
}

static inline uint64_t pytorch_forward_thread_of(const struct pytorch_record *record) {
    return PYTORCH_FIELD(uint64_t, record, forward_thread);
}
