#include "analyzer/import/kineto/kineto_events.h"

#include "analyzer/import/kineto/kineto_operators.h"
#include "analyzer/import/kineto/kineto_record.h"
#include "analyzer/import/kineto/rank_labels.h"
#include "analyzer/import/read/decimal.h"
#include "analyzer/import/vocabulary/cuda_api.h"
#include "analyzer/import/vocabulary/pytorch.h"
#include "analyzer/text/text.h"
#include "analyzer/text/width.h"

#include <math.h>
#include <string.h>

enum { NS_DIGITS_IN_US = 3, DEVICE_TYPE_CUDA = 1, DEVICE_TYPE_HIP = 6 };

struct kineto_event {
    struct staging *staging;
    const struct json_record *record;
    const char *name;
    int64_t start_ns, duration_ns;
};

static int64_t integer(const struct kineto_event *event, const char *key) {
    return json_record_integer(event->record, key);
}

static int64_t process_of(const struct kineto_event *event) {
    return rank_labels_process(event->record);
}

/* Only ROCm's calls give a size. */
static enum expectation expectation_of(const struct kineto_event *call) {
    if (integer(call, "args.lost") == 1)
        return RECORD_LOST;
    bool is_empty = integer(call, "args.bytes") == 0 || integer(call, "args.size") == 0;
    return is_empty ? RECORD_NOT_EXPECTED : RECORD_EXPECTED;
}

static struct host_event describe_host(const struct kineto_event *event, enum host_kind kind) {
    /* An operator that was still running when the profiler stopped has a negative duration. */
    bool open =
        event->duration_ns == UNKNOWN ? integer(event, "args.open") == 1 : event->duration_ns < 0;
    int64_t thread = integer(event, "args.host tid");
    return (struct host_event){
        .kind = kind,
        .name = event->name,
        .process = process_of(event),
        .thread = thread != UNKNOWN ? thread : kineto_record_id(event->record, "tid"),
        .start_ns = event->start_ns,
        .duration_ns = open ? UNKNOWN : MAX(event->duration_ns, -1),
    };
}

static void add_host(const struct kineto_event *event, enum host_kind kind) {
    struct host_event host = describe_host(event, kind);
    staging_add_host_event(event->staging, &host);
}

/* Older builds for ROCm tie a call to its work by the id that is otherwise an operator's. */
static int64_t correlation_of(const struct kineto_event *event, bool may_be_old_rocm) {
    int64_t correlation = integer(event, "args.correlation");
    return correlation == UNKNOWN && may_be_old_rocm ? integer(event, "args.External id")
                                                     : correlation;
}

static void add_call(const struct kineto_event *event) {
    char plain[API_NAME_SIZE];
    bool is_rocm = event->name && strncmp(event->name, "hip", 3) == 0;
    if (is_rocm)
        staging_set_text(&staging_process(event->staging, ANY_PROCESS)->accelerator_type, "ROCm");
    const char *entry_point = json_record_text(event->record, "args.entry point");
    struct host_event call = describe_host(event, HOST_CALL);
    call.name = entry_point ? entry_point : cuda_api_plain_name(event->name, plain);
    call.correlation = correlation_of(event, is_rocm);
    call.result = cuda_api_failure(integer(event, "args.result"));
    call.expectation = expectation_of(event);
    call.frames = json_record_text(event->record, "args.called from");
    call.operator_name = json_record_text(event->record, "args.operator");
    call.shapes = json_record_text(event->record, "args.input shapes");
    call.is_backward = integer(event, "args.backward") == 1;
    staging_add_host_event(event->staging, &call);
}

static void add_xpu_call(const struct kineto_event *event) {
    staging_set_text(&staging_process(event->staging, ANY_PROCESS)->accelerator_type, "XPU");
    add_call(event);
}

/* Kineto gives every overhead the thread 0. warpline's export has only stalls, under any name. */
static void add_overhead(const struct kineto_event *event) {
    if (!cuda_api_is_tracing_overhead(event->name) && integer(event, "args.host pid") == UNKNOWN)
        return;
    int64_t thread = kineto_record_id(event->record, "tid");
    staging_add_host_event(event->staging,
                           &(struct host_event){HOST_STALL, event->name, process_of(event),
                                                .thread = thread > 0 ? thread : UNKNOWN,
                                                event->start_ns, event->duration_ns});
}

static void add_annotation(const struct kineto_event *event) {
    struct host_event range = describe_host(event, HOST_RANGE);
    staging_add_host_event(event->staging, &range);
    kineto_operators_add_library_call(event->staging, event->record, range);
}

static void add_span(const struct kineto_event *event) {
    add_host(event, HOST_SPAN);
}

static void add_mark(const struct kineto_event *event) {
    struct kineto_event mark = *event;
    mark.duration_ns = 0;
    add_host(&mark, HOST_MARK);
}

/* The events of built-in functions and of modules are not frames. Many others are too short to hold
 * a launch or an operator. */
static void add_python_function(const struct kineto_event *event) {
    struct pytorch_frame frame;
    bool is_short = event->duration_ns >= 0 && event->duration_ns < NS_PER_US;
    if (!is_short && event->name && pytorch_split_frame(event->name, &frame))
        add_host(event, HOST_FUNCTION);
}

/* Before annotations had a category, "ProfilerStep#3" and its like were filed as operators. */
static void add_operator(const struct kineto_event *event) {
    bool is_range = event->name && strchr(event->name, '#');
    kineto_operators_add(event->staging, event->record,
                         describe_host(event, is_range ? HOST_RANGE : HOST_OPERATOR));
}

static void add_link(const struct kineto_event *event) {
    bool is_start = *json_record_text(event->record, "ph") == 's';
    struct host_event link =
        describe_host(event, is_start ? HOST_FORWARD_LINK : HOST_BACKWARD_LINK);
    link.duration_ns = 0;
    link.correlation = integer(event, "id");
    if (link.correlation > 0)
        staging_add_host_event(event->staging, &link);
}

static void add_operator_or_annotation(const struct kineto_event *event) {
    if (event->name && pytorch_is_operator(event->name))
        add_operator(event);
    else
        add_annotation(event);
}

/* CUPTI's id has the graph's in its high 32 bits. Some versions of PyTorch write the two apart. */
static int64_t graph_node_of(const struct kineto_event *event) {
    int64_t node = integer(event, "args.graph node id");
    if (node < 0 || node > UINT32_MAX)
        return MAX(node, 0);
    int64_t graph = integer(event, "args.graph id");
    return graph > 0 && graph <= INT32_MAX ? graph << 32 | node : node;
}

/* Only warpline's export has "host pid". Without it, see kineto_processes.h. */
static struct device_event describe_work(const struct kineto_event *event,
                                         enum operation_kind kind) {
    struct device_event work = staging_blank_event(kind);
    int64_t device = integer(event, "args.device"), stream = integer(event, "args.stream");
    int64_t owner = integer(event, "args.host pid"), flags = integer(event, "args.flags");
    work.process = owner >= 0 ? owner : -1 - process_of(event);
    work.activity.device =
        device != UNKNOWN || owner >= 0 ? device : rank_labels_pid(process_of(event));
    work.stream = stream != UNKNOWN || owner >= 0 ? stream : kineto_record_id(event->record, "tid");
    work.correlation = correlation_of(event, device == UNKNOWN && stream == UNKNOWN);
    work.graph_node_id = graph_node_of(event);
    work.start_ns = event->start_ns;
    work.duration_ns = event->duration_ns;
    work.bytes = integer(event, "args.bytes");
    work.result = cuda_api_failure(integer(event, "args.result"));
    work.flags_complete = owner >= 0 && flags >= 0;
    work.flags = work.flags_complete ? flags : 0;
    return work;
}

/* warpline's export says where each operation came from. */
static void add_work(const struct kineto_event *event, struct device_event work) {
    struct library_signature_row signature;
    if (work.flags_complete) {
        work.frames = json_record_text(event->record, "args.called from");
        work.operator_name = json_record_text(event->record, "args.operator");
        work.shapes = json_record_text(event->record, "args.input shapes");
        work.is_backward = integer(event, "args.backward") == 1;
    }
    if (work.flags_complete && kineto_operators_exported_call(event->record, &signature)) {
        work.signature = &signature;
        work.library_call = MAX(integer(event, "args.library call"), 0);
        work.sequence = integer(event, "args.sequence");
    }
    staging_add_device_event(event->staging, &work);
}

static void read_dimensions(const struct kineto_event *event, const char *key, int64_t *sizes) {
    int64_t read[3];
    for (size_t axis = 0; axis < 3; axis++)
        if ((read[axis] = decimal_scaled(json_record_item(event->record, key, axis), 0)) < 1)
            return;
    memcpy(sizes, read, sizeof read);
}

static void add_kernel(const struct kineto_event *event) {
    struct device_event work = describe_work(event, OPERATION_KERNEL);
    struct launch_shape *shape = &work.activity.shape;
    work.name = event->name;
    if (json_record_text(event->record, "args.Collective name") ||
        integer(event, "args.collective") == 1)
        work.activity.is_collective = 1;
    struct library_signature_row collective;
    if (work.activity.is_collective == 1 && kineto_operators_collective(event->record, &collective))
        work.signature = &collective;
    read_dimensions(event, "args.grid", shape->grid);
    read_dimensions(event, "args.block", shape->block);
    shape->registers = integer(event, "args.registers per thread");
    /* Kineto gives only the sum of static and dynamic shared memory. */
    int64_t shared_bytes = integer(event, "args.shared memory");
    if (shared_bytes >= 0) {
        shape->static_shared_bytes = MAX(integer(event, "args.static shared memory"), 0);
        shape->dynamic_shared_bytes = shared_bytes - shape->static_shared_bytes;
    }
    add_work(event, work);
}

static enum memory_kind memory_kind_at(const char *text) {
    for (enum memory_kind kind = MEMORY_PAGEABLE; text && kind <= MEMORY_ARRAY; kind++)
        if (strncasecmp(text, memory_kind_name(kind), strlen(memory_kind_name(kind))) == 0)
            return kind;
    return MEMORY_UNKNOWN;
}

static const char *after(const char *text, const char *marker) {
    const char *found = text ? strstr(text, marker) : NULL;
    return found ? found + strlen(marker) : NULL;
}

/* From "Memcpy HtoD (Pageable -> Device)", or the spellings of ROCm and XPU. */
static const char *direction_in(const char *name) {
    static const char *const SPELLINGS[][2] = {
        {"HostToDevice", "HtoD"}, {"DeviceToHost", "DtoH"}, {"DeviceToDevice", "DtoD"},
        {"HostToHost", "HtoH"},   {"H2D", "HtoD"},          {"M2D", "HtoD"},
        {"D2H", "DtoH"},          {"D2M", "DtoH"},          {"D2D", "DtoD"},
    };
    for (size_t i = 0; name && i < COUNT_OF(SPELLINGS); i++)
        if (strstr(name, SPELLINGS[i][0]))
            return SPELLINGS[i][1];
    char word[16] = "";
    const char *second = after(name, " ");
    if (second)
        memcpy(word, second, MIN(strcspn(second, " ("), sizeof word - 1));
    return staging_direction(second ? word : name);
}

static void add_copy(const struct kineto_event *event) {
    struct device_event work = describe_work(event, OPERATION_COPY);
    work.activity.direction = direction_in(event->name);
    work.activity.source_memory = memory_kind_at(after(event->name, "("));
    work.activity.target_memory = memory_kind_at(after(event->name, "-> "));
    /* A peer-to-peer copy has "inDevice" in place of "device". */
    if (integer(event, "args.device") == UNKNOWN && integer(event, "args.inDevice") != UNKNOWN)
        work.activity.device = integer(event, "args.inDevice");
    add_work(event, work);
}

static void add_memset(const struct kineto_event *event) {
    struct device_event work = describe_work(event, OPERATION_MEMSET);
    work.activity.target_memory = memory_kind_at(after(event->name, "("));
    add_work(event, work);
}

static void add_graph(const struct kineto_event *event) {
    struct device_event work = describe_work(event, OPERATION_GRAPH);
    work.name = event->name;
    work.activity.graph_id = MAX(integer(event, "args.graph id"), 0);
    add_work(event, work);
}

/* Kineto looks for an event's record only in the waiting call's context, so on the same device. */
static void add_sync_record(const struct kineto_event *event) {
    struct device_event sync = describe_work(event, OPERATION_KERNEL);
    int64_t end_ns = UNKNOWN;
    if (__builtin_add_overflow(event->start_ns, MAX(event->duration_ns, 0), &end_ns))
        return;
    staging_add_sync_record(
        event->staging,
        &ROW(sync_record_row, .process = sync.process, .correlation = sync.correlation,
             .end_ns = end_ns, .device = sync.activity.device, .stream = sync.stream,
             .event_correlation = integer(event, "args.wait_on_cuda_event_record_corr_id"),
             .event_device = sync.activity.device,
             .event_stream = integer(event, "args.wait_on_stream")));
}

/* Kineto divides the whole profile's time evenly among these ranges, so it is not the kernel's. */
static void add_counters(const struct kineto_event *event) {
    struct device_event work = describe_work(event, OPERATION_KERNEL);
    work.name = event->name;
    work.duration_ns = UNKNOWN;
    int64_t launch = staging_add_counter_launch(event->staging, &work);
    const char *text = event->record->text.items;
    ARRAY_EACH (field, event->record->fields) {
        const char *metric = after(text + field->key, "args.");
        char *end = NULL;
        double value = strtod(text + field->value, &end);
        if (metric && strstr(metric, "__") && end > text + field->value && !*end && isfinite(value))
            staging_add_counter(event->staging, launch, metric, value, NULL);
    }
}

/* PyTorch allocates tensors from a cache. "Total Reserved" is what the cache has taken from CUDA.
 */
static void add_memory_level(const struct kineto_event *event) {
    int64_t type = integer(event, "args.Device Type");
    if (type == DEVICE_TYPE_CUDA || type == DEVICE_TYPE_HIP)
        staging_add_memory_level(event->staging,
                                 &ROW(level_event_row, .process = process_of(event),
                                      .device = integer(event, "args.Device Id"),
                                      .time_ns = event->start_ns,
                                      .live_bytes = integer(event, "args.Total Reserved")));
}

static void add_exported_level(const struct kineto_event *event) {
    staging_add_memory_level(event->staging,
                             &ROW(level_event_row, .process = process_of(event),
                                  .device = json_record_integer(event->record, "id"),
                                  .time_ns = event->start_ns,
                                  .live_bytes = integer(event, "args.bytes")));
}

typedef void event_handler(const struct kineto_event *event);

/* The last four are warpline's own. */
static const struct {
    const char *category;
    event_handler *add;
} CATEGORIES[] = {
    {"cpu_op", add_operator},
    {"python_function", add_python_function},
    {"cuda_runtime", add_call},
    {"kernel", add_kernel},
    {"cuda_driver", add_call},
    {"gpu_memcpy", add_copy},
    {"gpu_memset", add_memset},
    {"user_annotation", add_annotation},
    {"cuda_sync", add_sync_record},
    {"overhead", add_overhead},
    {"operator", add_operator_or_annotation},
    {"runtime", add_call},
    {"memcpy", add_copy},
    {"memset", add_memset},
    {"xpu_runtime", add_xpu_call},
    {"cuda_profiler_range", add_counters},
    {"gpu_graph", add_graph},
    {"nvtx_span", add_span},
    {"nvtx_mark", add_mark},
    {"gpu_memory", add_exported_level},
};

static event_handler *handler_for(const struct json_record *record, const char *name) {
    const char *phase = json_record_text(record, "ph");
    const char *category = json_record_text(record, "cat");
    if (phase && (*phase == 's' || *phase == 'f'))
        return texts_equal(category, "fwdbwd") || texts_equal(category, "forward_backward")
                   ? add_link
                   : NULL;
    if (!phase || !strchr("XBiIC", *phase))
        return NULL;
    if (*phase != 'X' && name && strcmp(name, "[memory]") == 0)
        return add_memory_level;
    for (size_t i = 0; category && i < COUNT_OF(CATEGORIES); i++)
        if (strcasecmp(category, CATEGORIES[i].category) == 0)
            return CATEGORIES[i].add;
    return NULL;
}

static bool read_time(const struct json_record *record, const char *key, int64_t *time_ns,
                      struct error *error) {
    const char *text = json_record_text(record, key);
    *time_ns = decimal_scaled(text, NS_DIGITS_IN_US);
    /* A number that is only too large is no error: profilers write negative durations as unsigned.
     */
    if (text && *time_ns == UNKNOWN && (!*text || text[strspn(text, "0123456789.eE+-")]))
        return error_set(error, "an event's \"%s\" is '%.*s', not a number", key,
                         width_head(text, 40), text);
    return true;
}

bool kineto_events_add(struct staging *staging, const struct json_record *record,
                       struct error *error) {
    struct kineto_event event = {staging, record, .name = json_record_text(record, "name")};
    event_handler *add = handler_for(record, event.name);
    if (!add)
        return true;
    if (!read_time(record, "ts", &event.start_ns, error) ||
        !read_time(record, "dur", &event.duration_ns, error))
        return false;
    add(&event);
    return true;
}
