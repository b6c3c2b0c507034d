/* Launch loops for the benchmarks. */
#include "tests/programs/program.h"

#include <dlfcn.h>
#include <stdatomic.h>

enum { STACK_DEPTH = 40, WARM_UP = 2000, THREADS = 8 };

static CUfunction kernel;
static CUcontext context;

static long argument(int index) {
    return atol(arguments[index]);
}

static void spin_until(int64_t until_ns) {
    while (now_ns() < until_ns)
        ;
}

static int64_t time_launches(long count, int64_t kernel_ns, int64_t pause_ns) {
    int64_t start_ns = now_ns(), paused_ns = 0;
    for (long i = 0; i < count; i++) {
        launch(kernel, NULL, kernel_ns);
        if (pause_ns) {
            int64_t returned_ns = now_ns();
            spin_until(returned_ns + pause_ns);
            paused_ns += now_ns() - returned_ns;
        }
    }
    return now_ns() - start_ns - paused_ns;
}

/* As deep as a framework's launch. */
static __attribute__((noinline)) int64_t descend(int depth, long count) {
    volatile int64_t elapsed_ns =
        depth ? descend(depth - 1, count) : time_launches(count, argument(1), argument(2));
    return elapsed_ns;
}

/* Arguments: launches, each kernel's length, the host's pause after each. Prints ns a launch. */
static void loop(void) {
    start(0);
    kernel = load_kernel("work");
    descend(STACK_DEPTH, WARM_UP);
    CHECK(cuCtxSynchronize());
    printf("%.1f\n", (double)descend(STACK_DEPTH, argument(0)) / (double)argument(0));
    CHECK(cuCtxSynchronize());
}

/* Arguments: launches, and how many a second. Prints the rate reached. */
static void paced(void) {
    enum { BURST = 1000 };
    start(0);
    kernel = load_kernel("work");
    int64_t start_ns = now_ns(), due_ns = start_ns, period_ns = BURST * NS_PER_S / argument(1);
    for (long done = 0; done < argument(0); done += BURST) {
        time_launches(MIN(BURST, argument(0) - done), NS_PER_US, 0);
        /* A program does not make up for the time that it was not scheduled. */
        due_ns = MAX(due_ns + period_ns, now_ns() - 10 * period_ns);
        if (due_ns > now_ns())
            nanosleep(&(struct timespec){0, due_ns - now_ns()}, NULL);
    }
    printf("%.0f\n", (double)argument(0) * 1e9 / (double)(now_ns() - start_ns));
}

/* Arguments: launches, and each kernel's length. Stays long enough for the last to be committed. */
static void steady(void) {
    start(0);
    kernel = load_kernel("work");
    time_launches(argument(0), argument(1), 0);
    CHECK(cuCtxSynchronize());
    sleep_ms(1500);
}

static _Thread_local bool counting;
static atomic_long locks;
static void *recorder_base;

/* Hides the C library's, to count the locks that the recorder takes on a launching thread. */
int pthread_mutex_lock(pthread_mutex_t *mutex) { // NOLINT(readability-inconsistent-*)
    static int (*_Atomic lock)(pthread_mutex_t *);
    Dl_info caller;
    if (!lock)
        lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
    if (counting && dladdr(__builtin_return_address(0), &caller) &&
        caller.dli_fbase == recorder_base)
        locks++;
    return lock(mutex);
}

static void *launch_on_own_stream(void *number) {
    CHECK(cuCtxSetCurrent(context));
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    for (volatile long i = 0; i < argument(0); i++) {
        counting = i >= argument(1);
        launch(kernel, stream, NS_PER_US);
    }
    counting = false;
    return number;
}

/* Arguments: launches on each thread, and how many of them pass before locks count. */
static void threads(void) {
    Dl_info recorder;
    EXPECT(dladdr(dlsym(RTLD_DEFAULT, "InitializeInjectionNvtx2"), &recorder), 1);
    recorder_base = recorder.dli_fbase;
    context = start(0);
    kernel = load_kernel("work");
    run_threads(THREADS, launch_on_own_stream);
    printf("%ld\n", locks);
}

SCENARIOS(SCENARIO(loop), SCENARIO(paced), SCENARIO(steady), SCENARIO(threads))
