#include "preload/origin/pytorch/library.h"

#include "preload/base/clock.h"
#include "preload/base/hot.h"
#include "preload/base/loaded_object.h"
#include "preload/queue/notes.h"
#include "support/macros.h"

#include <string.h>

enum { FIRST_MINOR = 4, LAST_UNNUMBERED_MINOR = 6 };

/* Before this, packing an operator's inputs for an observer throws if one is an unsigned number of
 * 2^63 or more. Flash attention has such an input when algorithms are deterministic. */
enum { FIRST_MINOR_WITH_INPUTS = 9 };

// clang-format off
static const struct pytorch_layout LAYOUTS[] = {
    {.last_minor = 6, .has_old_strings = true, .thread = 88, .scope = 96, .sequence = 176,
     .inputs = 184, .forward_thread = 280, .is_async = 296, .sizes = 64, .elements = 160},
    {.last_minor = 12, .thread = 88, .scope = 96, .sequence = 200,
     .inputs = 208, .forward_thread = 304, .is_async = 320, .sizes = 64, .elements = 160},
    {.last_minor = 16, .thread = 88, .scope = 96, .sequence = 200,
     .inputs = 208, .forward_thread = 304, .is_async = 320, .sizes = 56, .elements = 152},
};
// clang-format on

/* An `at::RecordFunctionCallback`. */
struct callback {
    void (*start)(void);
    void (*end)(const struct pytorch_record *record);
    double probability;
    bool scopes[10], needs_inputs, needs_outputs, needs_ids;
};

HOT_DATA struct pytorch_library pytorch;

static bool gives_inputs;
static uint64_t (*add_callback)(struct callback callback), (*current_thread)(void);
static void (*set_async)(void *record);

static const struct {
    const char *symbol;
    void *place;
} FUNCTIONS[] = {
    {"_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE", &add_callback},
    {"_ZN2at14RecordFunction15currentThreadIdEv", &current_thread},
    {"_ZN2at14RecordFunctionC1ENS_11RecordScopeE", &pytorch.construct},
    {"_ZN2at14RecordFunctionD1Ev", &pytorch.destroy},
    {"_ZN2at14RecordFunction9_setAsyncEv", &set_async},
    {"_ZNK2at14RecordFunction4nameEv", &pytorch.name},
    {"_ZNK3c106IValue12isTensorListEv", &pytorch.is_tensor_list},
    {"_ZN2at15sequence_number4peekEv", &pytorch.next_sequence},
    {"_ZN5torch8autograd25get_current_graph_task_idEv", &pytorch.current_pass},
    {"_ZN2at14removeCallbackEm", &pytorch.remove},
    {"_ZN2at18hasGlobalCallbacksEv", &pytorch.has_observers},
};

struct search {
    int copies;
    bool has_all_functions, has_rms_norm, has_old_strings;
    uint64_t (*version)(void);
};

static bool is_pytorch(const struct loaded_object *object, void *unused) {
    (void)unused;
    return loaded_object_find_function(object, FUNCTIONS[0].symbol);
}

static bool look_in(const struct loaded_object *object, void *data) {
    struct search *search = data;
    if (!is_pytorch(object, NULL) || search->copies++)
        return false;
    search->has_all_functions = true;
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        void *address = loaded_object_function_address(object, FUNCTIONS[i].symbol);
        memcpy(FUNCTIONS[i].place, &address, sizeof address);
        search->has_all_functions &= address != NULL;
    }
    search->version =
        (uint64_t(*)(void))loaded_object_function_address(object, "aoti_torch_abi_version");
    search->has_old_strings =
        loaded_object_function_address(object, "_ZN2at14RecordFunction6beforeESsl");
    search->has_rms_norm =
        loaded_object_function_address(
            object, "_ZN2at4_ops8rms_norm4callERKNS_6TensorEN3c108ArrayRefIlEERKSt8optionalIS2_"
                    "ES8_IdE") ||
        loaded_object_function_address(
            object, "_ZN2at4_ops8rms_norm4callERKNS_6TensorEN3c108ArrayRefINS5_6SymIntEEERKSt8"
                    "optionalIS2_ES9_IdE");
    return false;
}

static void look_in_all(void *search) {
    loaded_objects_visit(look_in, search);
}

/* The library states its version from 2.7 on. Before that, `rms_norm` shows 2.4 or later. */
static int find_minor(const struct search *search) {
    uint64_t version = search->version ? search->version() : 0;
    return version >> 56 == 2                 ? (int)(version >> 48 & 0xFF)
           : !version && search->has_rms_norm ? LAST_UNNUMBERED_MINOR
                                              : 0;
}

static const struct pytorch_layout *choose_layout(const struct search *search) {
    int minor = find_minor(search);
    for (size_t i = 0; minor >= FIRST_MINOR && i < COUNT_OF(LAYOUTS); i++)
        if (minor <= LAYOUTS[i].last_minor && search->has_old_strings == LAYOUTS[i].has_old_strings)
            return &LAYOUTS[i];
    return NULL;
}

/* A record that is never started calls no observer. The fields that can be given known values lie
 * on both sides of the rest. */
static bool record_matches_layout(void) {
    struct pytorch_record_space space;
    memset(&space, 0x55, sizeof space);
    const struct pytorch_record *record = (const void *)&space;
    pytorch.construct(&space, SCOPE_USER);
    const uint64_t *inputs = &PYTORCH_FIELD(uint64_t, record, inputs);
    bool matches = pytorch_scope_of(record) == SCOPE_USER &&
                   pytorch_thread_of(record) == current_thread() &&
                   pytorch_sequence_of(record) == -1 && !inputs[0] && !inputs[1] &&
                   !pytorch_forward_thread_of(record) && !PYTORCH_FIELD(uint8_t, record, is_async);
    set_async(&space);
    matches &= PYTORCH_FIELD(uint8_t, record, is_async) == 1;
    pytorch.destroy(&space);
    return matches;
}

enum pytorch_support pytorch_search(void) {
    struct search search = {0};
    /* Freezing waits for other threads' loading, which no program without PyTorch should. */
    if (loaded_objects_visit(is_pytorch, NULL))
        loaded_objects_freeze(look_in_all, &search);
    if (!search.copies)
        return PYTORCH_ABSENT;
    pytorch.layout = choose_layout(&search);
    gives_inputs = find_minor(&search) >= FIRST_MINOR_WITH_INPUTS;
    if (pytorch.layout && search.copies == 1 && search.has_all_functions && record_matches_layout())
        return PYTORCH_USABLE;
    notes_post("pytorch",
               "This PyTorch is not a build of 2.%d to 2.%d that the recorder knows. So operators "
               "have no shapes, backward work has the line of its call to backward(), and "
               "record_function ranges are missing.",
               FIRST_MINOR, LAYOUTS[COUNT_OF(LAYOUTS) - 1].last_minor);
    return PYTORCH_REFUSED;
}

uint64_t pytorch_observe(struct pytorch_observer observer) {
    if (observer.needs_inputs && !gives_inputs)
        notes_post("pytorch",
                   "Operators have no shapes: before PyTorch 2.%d, asking for them can make an "
                   "operator fail.",
                   FIRST_MINOR_WITH_INPUTS);
    struct callback callback = {observer.start, observer.end, .probability = 1,
                                .needs_inputs = observer.needs_inputs && gives_inputs};
    for (size_t scope = 0; scope < COUNT_OF(callback.scopes); scope++)
        callback.scopes[scope] = observer.scopes >> scope & 1;
    return add_callback(callback);
}

void pytorch_catch_up(void) {
    struct pytorch_record_space space;
    pytorch.construct(&space, SCOPE_USER);
    pytorch.destroy(&space);
}

int64_t pytorch_time_record_ns(void) {
    enum { ROUNDS = 8, RECORDS = 32 };
    int64_t least_ns = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_ns = clock_now_ns();
        for (int i = 0; i < RECORDS; i++)
            pytorch_catch_up();
        int64_t taken_ns = clock_now_ns() - start_ns;
        least_ns = MIN(least_ns, taken_ns);
    }
    return least_ns / RECORDS;
}
