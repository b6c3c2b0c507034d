/* The oracle of gpu-check: CUPTI's record of what ran, as lines in $TRACER_OUTPUT/PID.tsv.
 *
 * The driver loads it through CUDA_INJECTION64_PATH. Each line has a kind, a duration in
 * nanoseconds, bytes, the launch's id if it was part of a graph, and a kernel's mangled name. */
#include <cupti.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BUFFER_BYTES = 4 << 20 };

static FILE *output;
static pid_t owner;

#define PRINT(kind, record, bytes, name)                                                           \
    fprintf(output, "%s\t%lld\t%llu\t%u\t%s\n", kind,                                              \
            (long long)((record)->end - (record)->start), (unsigned long long)(bytes),             \
            (record)->graphId ? (record)->correlationId : 0, name)

/* Newer versions of these records only add fields at the end. */
static void print_record(const CUpti_Activity *record) {
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemset4 *fill = (const void *)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        PRINT("kernel", kernel, 0, kernel->name ? kernel->name : "");
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        PRINT("copy", copy, copy->bytes, "");
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        PRINT("memset", fill, fill->bytes, "");
}

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used) {
    (void)size;
    CUpti_Activity *record = NULL;
    while (used && cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        print_record(record);
    size_t dropped = 0;
    if (cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS && dropped)
        fprintf(output, "fault\t0\t0\t0\tCUPTI dropped %zu records\n", dropped);
    fflush(output);
    free(buffer);
}

static void flush_at_exit(void) {
    if (getpid() == owner)
        cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

int InitializeInjection(void) {
    static const CUpti_ActivityKind KINDS[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                               CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_MEMSET};
    const char *folder = getenv("TRACER_OUTPUT");
    if (output || !folder)
        return 1;
    char path[PATH_MAX];
    owner = getpid();
    snprintf(path, sizeof path, "%s/%d.tsv", folder, (int)owner);
    if (!(output = fopen(path, "we")))
        return 1;
    CUptiResult result = cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS && result == CUPTI_SUCCESS; i++)
        result = cuptiActivityEnable(KINDS[i]);
    if (result != CUPTI_SUCCESS)
        fprintf(output, "fault\t0\t0\t0\tCUPTI did not start: error %d\n", (int)result);
    fflush(output);
    atexit(flush_at_exit);
    return 1;
}
