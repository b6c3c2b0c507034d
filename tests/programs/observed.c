/* Launches from inside the records of PyTorch's observers. The first argument is the stand-in for
 * PyTorch's library. The kernel `left` runs in `aten::left` and so on, and `bare` in no operator.
 */
#include "tests/programs/program.h"
#include "tests/programs/torch_stand_in.h"

#include <dlfcn.h>
#include <sys/wait.h>

enum { OPERATORS = 150, THREADS = 3, ROUNDS = 3 };

static void *library;
static void (*construct)(struct record *, uint8_t), (*destroy)(struct record *);
static void (*begin)(struct record *, struct record_name, int64_t);
static CUcontext context;
static CUfunction left, right, bare;

static void load_pytorch(void) {
    library = dlopen(arguments[0], RTLD_NOW);
    EXPECT(library != NULL, true);
    construct = dlsym(library, "stand_in_make_record");
    destroy = dlsym(library, RECORD_DESTROY);
    begin = dlsym(library, RECORD_START);
}

static void start_cuda(void) {
    context = start(0);
    left = load_kernel("left");
    right = load_kernel("right");
    bare = load_kernel("bare");
}

static void open_record(struct record *record, uint8_t scope, const char *name) {
    construct(record, scope);
    begin(record, (struct record_name){strlen(name), name, 0}, -1);
}

static void run_operator(const char *name, CUfunction kernel, CUstream stream) {
    struct record outer, inner;
    open_record(&outer, SCOPE_FUNCTION, name);
    open_record(&inner, SCOPE_FUNCTION, "aten::inner");
    if (kernel)
        launch(kernel, stream, NS_PER_US);
    destroy(&inner);
    destroy(&outer);
}

static void run_operators(CUstream stream) {
    for (int i = 0; i < OPERATORS; i += 2) {
        run_operator("aten::left", left, stream);
        run_operator("aten::right", right, stream);
        launch(bare, stream, NS_PER_US);
    }
}

/* The last range opens in the middle of an operator. */
static void *run_rounds(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    for (int round = 1; round <= ROUNDS; round++) {
        struct record range, outer;
        run_operators(stream);
        if (round == ROUNDS)
            open_record(&outer, SCOPE_FUNCTION, "aten::left");
        open_record(&range, SCOPE_USER, "step");
        if (round == ROUNDS) {
            run_operator("aten::inner", left, stream);
            destroy(&outer);
        }
        run_operators(stream);
        destroy(&range);
    }
    CHECK(cuStreamSynchronize(stream));
    return unused;
}

static void rounds(void) {
    load_pytorch();
    start_cuda();
    run_rounds(NULL);
}

static void threads(void) {
    load_pytorch();
    start_cuda();
    run_threads(THREADS, run_rounds);
}

/* It is captured outside the range, and replayed in it. */
static void captured(void) {
    load_pytorch();
    start_cuda();
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraph graph;
    CUgraphExec executable;
    struct record range;
    run_operators(stream);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    run_operators(stream);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    open_record(&range, SCOPE_USER, "step");
    CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuStreamSynchronize(stream));
    destroy(&range);
}

static void inputs(void) {
    struct record record;
    load_pytorch();
    start_cuda();
    bool (*packs_inputs)(const struct record *) = dlsym(library, "stand_in_packs_inputs");
    open_record(&record, SCOPE_FUNCTION, "aten::left");
    puts(packs_inputs(&record) ? "packed" : "left alone");
    launch(left, NULL, NS_PER_US);
    destroy(&record);
}

/* Prints whether PyTorch's list has an observer. The second range opens while records are disabled.
 */
static void ranges(void) {
    load_pytorch();
    start_cuda();
    bool (*has_observers)(void) = dlsym(library, "_ZN2at18hasGlobalCallbacksEv");
    void (*set_enabled)(bool) = dlsym(library, "_ZN2at20enableRecordFunctionEb");
    for (int i = 0; i < 3; i++) {
        struct record range;
        set_enabled(i != 1);
        open_record(&range, SCOPE_USER, (const char *[]){"first", "hidden", "last"}[i]);
        run_operator("aten::left", left, NULL);
        destroy(&range);
    }
    puts(has_observers() ? "listed" : "empty");
}

static void *run_on_host(void *unused) {
    struct record range;
    open_record(&range, SCOPE_USER, "host");
    run_operator("aten::left", NULL, NULL);
    destroy(&range);
    return unused;
}

static void run_at_exit(void) {
    run_threads(1, run_on_host);
    puts("saved");
}

/* As the destructor of a global object does, this runs operators after PyTorch's exit handlers. */
static void late_operator(void) {
    load_pytorch();
    atexit(run_at_exit);
    start_cuda();
    run_operator("aten::left", left, NULL);
}

static pthread_barrier_t turn;

static void let_other_thread_run(void) {
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
}

/* A thread that took PyTorch's lock just then could leave it held in the child. */
static void *run_during_fork(void *unused) {
    uint64_t (*count_locks)(void) = dlsym(library, "stand_in_locks");
    run_on_host(NULL);
    uint64_t before = count_locks();
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    run_on_host(NULL);
    printf("%d locks\n", (int)(count_locks() - before));
    pthread_barrier_wait(&turn);
    return unused;
}

static void forking(void) {
    pthread_t thread;
    int status = -1;
    load_pytorch();
    pthread_barrier_init(&turn, NULL, 2);
    pthread_atfork(let_other_thread_run, NULL, NULL);
    start_cuda();
    CHECK(pthread_create(&thread, NULL, run_during_fork, NULL));
    pthread_barrier_wait(&turn);
    if (fork() == 0) {
        run_on_host(NULL);
        _exit(0);
    }
    wait(&status);
    CHECK(status);
    CHECK(pthread_join(thread, NULL));
    run_operator("aten::left", left, NULL);
}

SCENARIOS(SCENARIO(rounds), SCENARIO(threads), SCENARIO(captured), SCENARIO(inputs),
          SCENARIO(ranges), SCENARIO(late_operator), SCENARIO(forking))
