/* Plays a script of another profiler's trace in a loop, keeping the host's gaps between calls.
 *
 * The script's lines, in the order of the calls, with times in nanoseconds from its start:
 *     N <mangled name>                              the next kernel, numbered from 0
 *     K <time> <stream> <duration> <kernel> <grid> <block>
 *     C <time> <stream> <duration> <bytes>
 *     S <time> 0 <duration>                         a wait for the device
 *     E <time>                                      the end of a pass
 */
#include "tests/programs/program.h"

enum { MOST_KERNELS = 4096, MOST_STREAMS = 64, MOST_STEPS = 1 << 20, LINE_SIZE = 256 };

struct step {
    char kind;
    long time_ns, stream, duration_ns, subject, grid, block;
};

static CUfunction kernels[MOST_KERNELS];
static CUstream streams[MOST_STREAMS];
static struct step steps[MOST_STEPS];
static CUdeviceptr memory;

static void read_script(const char *path) {
    FILE *script = fopen(path, "r");
    char line[LINE_SIZE];
    EXPECT(script != NULL, true);
    for (size_t kernel_count = 0, count = 0; fgets(line, sizeof line, script);) {
        line[strcspn(line, "\n")] = '\0';
        if (line[0] == 'N') {
            kernels[kernel_count++] = load_kernel(line + 2);
            continue;
        }
        struct step *step = &steps[count++];
        step->kind = line[0];
        sscanf(line + 1, "%ld %ld %ld %ld %ld %ld", &step->time_ns, &step->stream,
               &step->duration_ns, &step->subject, &step->grid, &step->block);
    }
    fclose(script);
}

static void submit(const struct step *step) {
    warpsim_next_duration(MAX(step->duration_ns, 1));
    if (step->kind == 'K')
        CHECK(cuLaunchKernel(kernels[step->subject], step->grid, 1, 1, step->block, 1, 1, 0,
                             streams[step->stream], NULL, NULL));
    else
        CHECK(cuMemcpyDtoDAsync(memory, memory + step->subject, step->subject,
                                streams[step->stream]));
}

/* Returns the time spent in the calls that submit work. A slow call delays what follows it only as
 * far as the host's own gaps cannot absorb it. */
static int64_t play_pass(void) {
    int64_t origin_ns = now_ns(), submitting_ns = 0;
    for (const struct step *step = steps;; step++) {
        int64_t due_ns = origin_ns + step->time_ns;
        if (due_ns - now_ns() > 2 * NS_PER_MS)
            sleep_ms((due_ns - now_ns()) / NS_PER_MS - 1);
        int64_t called_ns = now_ns();
        while (called_ns < due_ns)
            called_ns = now_ns();
        if (step->kind == 'E')
            return submitting_ns;
        if (step->kind == 'S') {
            CHECK(cuCtxSynchronize());
            origin_ns = now_ns() - step->time_ns - step->duration_ns;
        } else {
            submit(step);
            submitting_ns += now_ns() - called_ns;
        }
    }
}

/* Arguments: the script, and the number of passes. Prints, for those after the first, the time
 * spent submitting and the wall time. */
static void play(void) {
    start(0);
    memory = device_memory((size_t)16 << 30);
    for (int i = 0; i < MOST_STREAMS; i++)
        streams[i] = new_stream(CU_STREAM_NON_BLOCKING);
    read_script(arguments[0]);
    play_pass();
    int64_t start_ns = now_ns(), submitting_ns = 0;
    for (long pass = 1; pass < atol(arguments[1]); pass++)
        submitting_ns += play_pass();
    printf("%ld %ld\n", submitting_ns, now_ns() - start_ns);
    CHECK(cuCtxSynchronize());
}

SCENARIOS(SCENARIO(play))
