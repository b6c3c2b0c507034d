/* The part of PyTorch 2.11's `at::RecordFunction` that the recorder and its tests use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SCOPE_FUNCTION = 0, SCOPE_USER = 7, SCOPE_COUNT = 10, MAX_CALLBACKS = 4 };

struct record;

struct record_context {
    void *pointer;
    void *unused[2]; /* So that it is returned through memory, as a `unique_ptr` is. */
};

struct callback {
    struct record_context (*start)(const struct record *record);
    void (*end)(const struct record *record, void *context);
    double probability;
    bool scopes[SCOPE_COUNT], needs_inputs, needs_outputs, needs_ids;
};

struct record_observers {
    struct observer_pair *first;
    uint32_t count, capacity;
    struct observer_pair {
        struct record_context (*start)(const struct record *record);
        void (*end)(const struct record *record, void *context);
    } pairs[MAX_CALLBACKS];
    uint64_t thread;
    uint8_t scope;
    bool needs_inputs;
};

/* The fields with no comment are where PyTorch has them. */
struct record {
    const void *methods;
    struct record_observers observers;
    char before_sequence[96];
    int64_t sequence;
    const void *inputs;
    size_t input_count;
    char before_forward_thread[80];
    uint64_t forward_thread, handle;
    bool is_async;
    /* The stand-in's own, and room for the rest of PyTorch's. */
    const char *name;
    char room[512];
};

/* A `std::variant` that holds a `std::string_view`. */
struct record_name {
    size_t length;
    const char *text;
    uint8_t index;
};

#define RECORD_CONSTRUCT "_ZN2at14RecordFunctionC1ENS_11RecordScopeE"
#define RECORD_DESTROY "_ZN2at14RecordFunctionD1Ev"
#define RECORD_START                                                                               \
    "_ZN2at14RecordFunction6beforeESt7variantIJSt17basic_string_viewIcSt11char_traitsIcEESt17"     \
    "reference_wrapperIKN3c1014FunctionSchemaEEEEl"
