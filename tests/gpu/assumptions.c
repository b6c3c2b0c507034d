/* Asks the driver what its documentation leaves open. These run without the recorder, and print
 * what happened; judge.py knows what the recorder relies on. */
#include "tests/gpu/spin.h"

/* Not every driver has these. */
#pragma weak cuDeviceGetDevResource
#pragma weak cuDevSmResourceSplitByCount
#pragma weak cuDevResourceGenerateDesc

static CUevent first, second;

static void record_around_kernel(CUstream stream) {
    first = new_event(0);
    second = new_event(0);
    CUfunction kernel = load_spin("work");
    CHECK(cuEventRecord(first, stream));
    spin(kernel, stream, 10 * NS_PER_MS);
    CHECK(cuEventRecord(second, stream));
}

static void *harvest(void *unused) {
    float elapsed_ms = 0;
    CUresult result;
    while ((result = cuEventQuery(second)) == CUDA_ERROR_NOT_READY)
        sleep_ms(1);
    observe("query", result);
    observe("elapsed", cuEventElapsedTime(&elapsed_ms, first, second));
    observe("destroy", cuEventDestroy(first));
    return unused;
}

static void negative_elapsed_time(void) {
    start(0);
    record_around_kernel(new_stream(CU_STREAM_NON_BLOCKING));
    CHECK(cuEventSynchronize(second));
    CUevent later = new_event(0);
    CHECK(cuEventRecord(later, new_stream(CU_STREAM_NON_BLOCKING)));
    CHECK(cuEventSynchronize(later));
    float forward_ms = 0, backward_ms = 0;
    CHECK(cuEventElapsedTime(&forward_ms, first, later));
    observe("result", cuEventElapsedTime(&backward_ms, later, first));
    float sum_ms = forward_ms + backward_ms;
    observe("is_negated", backward_ms < 0 && sum_ms > -0.001F && sum_ms < 0.001F);
}

static void events_without_context(void) {
    start(0);
    record_around_kernel(new_stream(0));
    run_threads(1, harvest);
}

static void events_of_destroyed_stream(void) {
    start(0);
    CUstream stream = new_stream(0);
    record_around_kernel(stream);
    CHECK(cuStreamDestroy(stream));
    harvest(NULL);
}

static void events_of_green_context(void) {
    start(0);
    CUdevResource whole = {0}, part = {0};
    CUdevResourceDesc description;
    CUgreenCtx green;
    unsigned groups = 1;
    CUresult result = cuDeviceGetDevResource
                          ? cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM)
                          : CUDA_ERROR_NOT_SUPPORTED;
    result = result ? result : cuDevSmResourceSplitByCount(&part, &groups, &whole, NULL, 0, 8);
    result = result ? result : cuDevResourceGenerateDesc(&description, &part, 1);
    result =
        result ? result : cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    if (result) {
        observe("unsupported", result);
        return;
    }
    CUcontext context;
    CUstream stream;
    CHECK(cuCtxFromGreenCtx(&context, green));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    record_around_kernel(stream);
    run_threads(1, harvest);
}

static CUcontext shared_context;

static void *use_events(void *unused) {
    CHECK(cuCtxSetCurrent(shared_context));
    CUstreamCaptureMode mode = strcmp(arguments[0], "relaxed") == 0 ? CU_STREAM_CAPTURE_MODE_RELAXED
                                                                    : CU_STREAM_CAPTURE_MODE_GLOBAL;
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    CUevent created;
    float elapsed_ms = 0;
    if (strstr(arguments[2], "create"))
        observe("create", cuEventCreate(&created, 0));
    if (strstr(arguments[2], "query"))
        observe("query", cuEventQuery(second));
    if (strstr(arguments[2], "elapsed"))
        observe("elapsed", cuEventElapsedTime(&elapsed_ms, first, second));
    if (strstr(arguments[2], "destroy"))
        observe("destroy", cuEventDestroy(first));
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    return unused;
}

static CUstream begin_capture(void) {
    CUstream stream = new_stream(0);
    CUfunction kernel = load_spin("captured");
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    spin(kernel, stream, 0);
    return stream;
}

static void end_capture(CUstream stream) {
    CUgraph graph;
    observe("end_capture", cuStreamEndCapture(stream, &graph));
}

/* Arguments: relaxed or default; own or other thread; the calls to make. */
static void events_during_capture(void) {
    shared_context = start(0);
    record_around_kernel(new_stream(CU_STREAM_NON_BLOCKING));
    CHECK(cuEventSynchronize(second));
    CUstream stream = begin_capture();
    if (strcmp(arguments[1], "own") == 0)
        use_events(NULL);
    else
        run_threads(1, use_events);
    end_capture(stream);
}

static void legacy_query_during_capture(void) {
    start(0);
    CUstream stream = begin_capture();
    CUstreamCaptureStatus status;
    observe("is_capturing", cuStreamIsCapturing(CU_STREAM_LEGACY, &status));
    end_capture(stream);
}

static void unrecorded_event(void) {
    start(0);
    observe("query", cuEventQuery(new_event(0)));
}

static void observe_name(const char *call, CUresult result, const char *name) {
    observe(call, result);
    observe("no_wrong_name", result != CUDA_SUCCESS || (name && strcmp(name, "named") == 0));
}

static void function_name_of_kernel(void) {
    start(0);
    const char *name = NULL;
    CUresult result = cuFuncGetName(&name, load_library_kernel("named"));
    observe_name("result", result, name);
}

static void kernel_name_of_function(void) {
    start(0);
    const char *name = NULL;
    CUresult result = cuKernelGetName(&name, (CUkernel)load_kernel("named"));
    observe_name("result", result, name);
}

static void events_after_sticky_error(void) {
    start(0);
    second = new_event(0);
    spin(load_spin_for("fault", "sm_75", "trap;"), NULL, 0);
    cuEventRecord(second, NULL);
    CUresult error = cuCtxSynchronize();
    observe("error", error);
    observe("query_gives_it", error != CUDA_SUCCESS && cuEventQuery(second) == error);
}

/* Two kernels of 10 ms, the first of which lets the second start at once. */
static void dependent_launch(void) {
    start(0);
    int major = 0;
    CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    if (major < 9) {
        observe("unsupported", major);
        return;
    }
    CUfunction kernel = load_spin_for("early", "sm_90", "griddepcontrol.launch_dependents;");
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, new_stream(0), &attribute, 1};
    CUevent between = new_event(0);
    int64_t duration_ns = 10 * NS_PER_MS;
    static const char *const ROUNDS[] = {"warm_up_ns", "without_event_ns", "with_event_ns"};
    for (size_t round = 0; round < COUNT_OF(ROUNDS); round++) {
        int64_t start_ns = now_ns();
        spin(kernel, config.hStream, duration_ns);
        if (round == COUNT_OF(ROUNDS) - 1)
            CHECK(cuEventRecord(between, config.hStream));
        CHECK(cuLaunchKernelEx(&config, kernel, (void *[]){&duration_ns}, NULL));
        CHECK(cuCtxSynchronize());
        observe(ROUNDS[round], now_ns() - start_ns);
    }
}

/* The first line is the device's name. */
static void device(void) {
    char name[256];
    int version = 0;
    CHECK(cuInit(0));
    CHECK(cuDeviceGetName(name, sizeof name, 0));
    CHECK(cuDriverGetVersion(&version));
    puts(name);
    observe("driver_version", version);
}

SCENARIOS(SCENARIO(device), SCENARIO(negative_elapsed_time), SCENARIO(events_without_context),
          SCENARIO(events_of_destroyed_stream), SCENARIO(events_of_green_context),
          SCENARIO(events_during_capture), SCENARIO(legacy_query_during_capture),
          SCENARIO(unrecorded_event), SCENARIO(function_name_of_kernel),
          SCENARIO(kernel_name_of_function), SCENARIO(events_after_sticky_error),
          SCENARIO(dependent_launch))
