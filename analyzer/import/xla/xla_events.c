#include "analyzer/import/xla/xla_events.h"

#include "analyzer/import/read/decimal.h"
#include "analyzer/import/vocabulary/cuda_api.h"
#include "analyzer/text/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

enum { NS_DIGITS_IN_US = 3, MOST_REGISTERS = 512 };

struct xla_event {
    struct staging *staging;
    struct xla_track track;
    const struct json_record *record;
    const char *name;
    int64_t start_ns, duration_ns, correlation;
    const char *kernel, *copy, *memset; /* Its details, such as "size:4 dest:0 async:1". */
    const char *frame;                  /* The source of an operation, or NULL. */
};

/* What follows "key:" in an event's details, or NULL. */
static const char *detail(const char *details, const char *key) {
    size_t length = strlen(key);
    for (const char *at = details; at && (at = strstr(at, key)); at++)
        if ((at == details || isspace((unsigned char)at[-1])) && at[length] == ':')
            return at + length + 1;
    return NULL;
}

static int64_t detail_integer(const char *details, const char *key) {
    const char *text = detail(details, key);
    return text && isdigit((unsigned char)*text) ? strtoll(text, NULL, 10) : UNKNOWN;
}

static void read_dimensions(const char *details, const char *key, int64_t *sizes) {
    const char *text = detail(details, key);
    int64_t read[3];
    for (size_t axis = 0; axis < 3; axis++) {
        char *end = NULL;
        if (!text || (read[axis] = strtoll(text, &end, 10)) < 1)
            return;
        text = *end == ',' ? end + 1 : NULL;
    }
    memcpy(sizes, read, sizeof read);
}

static enum memory_kind detail_memory(const char *details, const char *key) {
    const char *text = detail(details, key);
    for (enum memory_kind kind = MEMORY_PAGEABLE; text && kind <= MEMORY_ARRAY; kind++)
        if (strncasecmp(text, memory_kind_name(kind), strlen(memory_kind_name(kind))) == 0)
            return kind;
    return MEMORY_UNKNOWN;
}

static bool matches_any(const char *name, const char *const *patterns) {
    for (; *patterns; patterns++)
        if (*name == **patterns || **patterns == '*')
            if (fnmatch(*patterns, name, 0) == 0)
                return true;
    return false;
}

/* ---- On a device */

static struct device_event describe_work(const struct xla_event *event, enum operation_kind kind) {
    struct device_event work = staging_blank_event(kind);
    work.process = event->track.process;
    work.activity.device = event->track.device;
    work.stream = event->track.id;
    work.correlation = event->correlation;
    work.graph_node_id = MAX(json_record_integer(event->record, "args.cuda_graph_node_id"), 0);
    work.operator_name = json_record_text(event->record, "args.hlo_op");
    work.frames = event->frame;
    work.start_ns = event->start_ns;
    work.duration_ns = event->duration_ns;
    return work;
}

static void add_kernel(const struct xla_event *event) {
    struct device_event work = describe_work(event, OPERATION_KERNEL);
    struct launch_shape *shape = &work.activity.shape;
    work.name = event->name;
    read_dimensions(event->kernel, "grid", shape->grid);
    read_dimensions(event->kernel, "block", shape->block);
    /* For ROCm, some versions write all three from memory that was never set. */
    int64_t registers = detail_integer(event->kernel, "regs");
    if (registers > 0 && registers <= MOST_REGISTERS) {
        shape->registers = registers;
        shape->static_shared_bytes = detail_integer(event->kernel, "static_shared");
        shape->dynamic_shared_bytes = detail_integer(event->kernel, "dynamic_shared");
    }
    staging_add_device_event(event->staging, &work);
}

/* NULL unless it is the name of a copy, for CUDA or ROCm. */
static const char *direction_of(const char *name) {
    static const char *const NAMES[][2] = {
        {"MemcpyH2D", "HtoD"},
        {"MemcpyD2H", "DtoH"},
        {"MemcpyD2D", "DtoD"},
        {"MemcpyP2P", "PtoP"},
        {"MemcpyOther", "unknown"},
        {"CopyHostToDevice", "HtoD"},
        {"CopyDeviceToHost", "DtoH"},
        {"CopyDeviceToDevice", "DtoD"},
        {"UM_BYTES_TRANSFER_HTOD", "UVM_HtoD"},
        {"UM_BYTES_TRANSFER_DTOH", "UVM_DtoH"},
        {"UM_BYTES_TRANSFER_DTOD", "UVM_DtoD"},
    };
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (strcmp(name, NAMES[i][0]) == 0)
            return NAMES[i][1];
    return NULL;
}

static void add_copy(const struct xla_event *event) {
    struct device_event work = describe_work(event, OPERATION_COPY);
    work.activity.direction = staging_direction(direction_of(event->name));
    work.activity.source_memory = detail_memory(event->copy, "kind_src");
    work.activity.target_memory = detail_memory(event->copy, "kind_dst");
    work.bytes = detail_integer(event->copy, "size");
    staging_add_device_event(event->staging, &work);
}

static void add_memset(const struct xla_event *event) {
    struct device_event work = describe_work(event, OPERATION_MEMSET);
    work.activity.target_memory = detail_memory(event->memset, "kind");
    work.bytes = detail_integer(event->memset, "num_bytes");
    staging_add_device_event(event->staging, &work);
}

static void add_graph(const struct xla_event *event) {
    struct device_event work = describe_work(event, OPERATION_GRAPH);
    work.activity.graph_id = MAX(decimal_scaled(strchr(event->name, ':') + 1, 0), 0);
    staging_add_device_event(event->staging, &work);
}

/* Older versions leave a kernel's details out, so a kernel is what is nothing else. */
static void add_device_event(const struct xla_event *event) {
    static const char *const NOT_WORK[] = {"cu[A-Z]*Synchronize",
                                           "cuStreamWaitEvent",
                                           "cuEventRecord",
                                           "unknown synchronization *",
                                           "hip[A-Z]*Synchronize",
                                           "hipStreamWaitEvent",
                                           "UM_*",
                                           "Memory *",
                                           NULL};
    static const char *const MEMSETS[] = {"Memset", "Memset *", NULL};
    if (event->track.line == XLA_LINE_MIXED && event->correlation == UNKNOWN && !event->kernel)
        return;
    if (!event->kernel && (event->copy || direction_of(event->name)))
        add_copy(event);
    else if (!event->kernel && (event->memset || matches_any(event->name, MEMSETS)))
        add_memset(event);
    else if (text_starts_with(event->name, "CudaGraphExec:"))
        add_graph(event);
    else if (event->kernel || !matches_any(event->name, NOT_WORK))
        add_kernel(event);
}

/* ---- On the host */

static void add_host(const struct xla_event *event, enum host_kind kind, const char *name) {
    staging_add_host_event(event->staging,
                           &(struct host_event){
                               .kind = kind,
                               .name = name,
                               .process = event->track.process,
                               .thread = event->track.id,
                               .start_ns = event->start_ns,
                               .duration_ns = event->duration_ns,
                               .correlation = kind == HOST_CALL ? event->correlation : 0,
                           });
}

/* XLA names a launch after its kernel, and a copy after its direction, so which entry point it was
 * is not known. Other calls have their names, as in "cuGraphLaunch (CudaGraph:3)". */
static void add_call(const struct xla_event *event) {
    static const char *const ENTRY_POINTS[] = {"cu[A-Z]*", "hip[A-Z]*", NULL};
    char word[API_NAME_SIZE] = "", plain[API_NAME_SIZE];
    size_t length = text_word_length(event->name);
    const char *name = "LaunchKernel", *rest = event->name + length;
    if (matches_any(event->name, ENTRY_POINTS) && (!*rest || *rest == ' '))
        name = cuda_api_plain_name(strncat(word, event->name, MIN(length, sizeof word - 1)), plain);
    else if (event->copy || direction_of(event->name))
        name = detail_integer(event->copy, "async") ? "MemcpyAsync" : "Memcpy";
    else if (event->memset || strcmp(event->name, "Memset") == 0)
        name = detail_integer(event->memset, "async") ? "MemsetAsync" : "Memset";
    if (text_starts_with(name, "hip"))
        staging_set_text(&staging_process(event->staging, ANY_PROCESS)->accelerator_type, "ROCm");
    add_host(event, HOST_CALL, name);
}

/* The spans within these are found later: see xla.sql. */
static bool is_runtime_span(const struct xla_event *event) {
    static const char *const NAMES[] = {"*::*",
                                        "PjitFunction(*",
                                        "PJRT_*",
                                        "*:XLA GPU module",
                                        "ThenExecuteCallback",
                                        "DevicePut*",
                                        "ParseArguments",
                                        "EagerExecute*",
                                        "FunctionRun",
                                        "Wait for * holds",
                                        "ExecutorDoneCallback",
                                        "ExecutorPropagateOutputs",
                                        "RemoteCallOpDone",
                                        "MemCpyAsync",
                                        "COMPILER",
                                        "COMMAND_BUFFER_FULL",
                                        "LAZY_FUNCTION_LOADING",
                                        "RUNTIME_TRIGGERED_MODULE_LOADING",
                                        NULL};
    if (json_record_text(event->record, "args.step_num"))
        return false;
    return matches_any(event->name, NAMES) || json_record_text(event->record, "args._src") ||
           json_record_text(event->record, "args.long_name");
}

/* The kinds of CUPTI's overhead that a program has only while it is traced. */
static bool is_tracing_overhead(const char *name) {
    static const char *const KINDS[] = {"ACTIVITY_BUFFER_REQUEST", "BUFFER_FLUSH",
                                        "INSTRUMENTATION",         "RESOURCE",
                                        "UVM_ACTIVITY_INIT",       NULL};
    return matches_any(name, KINDS);
}

/* A Python frame, "$train.py:31 step", has no folder, so the user's cannot be told from JAX's. */
static void add_host_event(const struct xla_event *event) {
    if (event->correlation != UNKNOWN)
        add_call(event);
    else if (is_tracing_overhead(event->name))
        add_host(event, HOST_STALL, event->name);
    else if (*event->name != '$' && !text_starts_with(event->name, "ThreadpoolListener::"))
        add_host(event, is_runtime_span(event) ? HOST_OPERATOR : HOST_RANGE, event->name);
}

/* Turns "model.py:12" into a frame with no function, for the caller to free. */
static char *frame_of(const char *source) {
    const char *colon = source ? strrchr(source, ':') : NULL;
    return colon ? memory_format("%.*s(%s): ", (int)(colon - source), source, colon + 1) : NULL;
}

void xla_events_add(struct staging *staging, struct xla_track track,
                    const struct json_record *record) {
    const char *name = json_record_text(record, "name");
    if (track.line == XLA_LINE_OTHER || !name)
        return;
    bool is_instant = texts_equal(json_record_text(record, "ph"), "i");
    struct xla_event event = {
        staging,
        track,
        record,
        name,
        .start_ns = decimal_scaled(json_record_text(record, "ts"), NS_DIGITS_IN_US),
        .duration_ns =
            is_instant ? 0 : decimal_scaled(json_record_text(record, "dur"), NS_DIGITS_IN_US),
        .correlation = json_record_integer(record, "args.correlation_id"),
        .kernel = json_record_text(record, "args.kernel_details"),
        .copy = json_record_text(record, "args.memcpy_details"),
        .memset = json_record_text(record, "args.Memset_details"),
    };
    if (track.line == XLA_LINE_THREAD) {
        add_host_event(&event);
    } else if (!event.kernel && is_tracing_overhead(name)) {
        event.track.id = UNKNOWN; /* CUPTI named no thread. */
        add_host_event(&event);
    } else {
        char *frame = frame_of(json_record_text(record, "args.source"));
        event.frame = frame;
        add_device_event(&event);
        free(frame);
    }
}
