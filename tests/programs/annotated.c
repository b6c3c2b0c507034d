/* Every way to name a range, through the toolkit's own NVTX headers. */
#include "tests/programs/skip.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <semaphore.h>

#define MESSAGE(kind, member, text)                                                                \
    (&(nvtxEventAttributes_t){.version = NVTX_VERSION,                                             \
                              .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,                               \
                              .messageType = NVTX_MESSAGE_TYPE_##kind,                             \
                              .message.member = (text)})

static CUcontext context;
static CUfunction kernel;
static nvtxRangeId_t handed_over;

static void begin(void) {
    context = start(0);
    kernel = load_kernel("work");
}

static void work(void) {
    launch(kernel, NULL, NS_PER_MS);
}

static void work_and_pop(int depth) {
    work();
    EXPECT(nvtxRangePop(), depth);
}

static void work_and_end(nvtxRangeId_t id) {
    work();
    nvtxRangeEnd(id);
}

static void forms(void) {
    begin();
    nvtxStringHandle_t narrow = nvtxDomainRegisterStringA(NULL, "registered");
    nvtxStringHandle_t wide = nvtxDomainRegisterStringW(NULL, L"registered wide");
    char changing[] = "push";
    int depth = nvtxRangePushA(changing);
    changing[0] = '?';
    work_and_pop(depth);
    work_and_pop(nvtxRangePushW(L"push \u00e9\u4e16\U0001F680"));
    work_and_pop(nvtxRangePushEx(MESSAGE(ASCII, ascii, "push ex")));
    work_and_pop(nvtxRangePushEx(MESSAGE(UNICODE, unicode, L"push ex wide")));
    work_and_pop(nvtxRangePushEx(MESSAGE(REGISTERED, registered, narrow)));
    work_and_pop(nvtxRangePushEx(MESSAGE(REGISTERED, registered, wide)));
    work_and_end(nvtxRangeStartA("start"));
    work_and_end(nvtxRangeStartW(L"start wide"));
    work_and_end(nvtxRangeStartEx(MESSAGE(ASCII, ascii, "start ex")));
    nvtxMarkA("mark");
    nvtxMarkW(L"mark wide");
    nvtxMarkEx(MESSAGE(ASCII, ascii, "mark ex"));
    work();
}

/* Each domain has a stack of its own, so these need not nest. */
static void domains(void) {
    begin();
    nvtxDomainHandle_t io = nvtxDomainCreateA("io"), net = nvtxDomainCreateW(L"net");
    EXPECT(nvtxDomainRangePushEx(io, MESSAGE(ASCII, ascii, "read")), 0);
    EXPECT(nvtxRangePushA("plain"), 0);
    work();
    EXPECT(nvtxDomainRangePop(io), 0);
    EXPECT(nvtxDomainRangePop(net) < 0, true);
    work_and_pop(0);
    nvtxStringHandle_t send = nvtxDomainRegisterStringA(net, "send");
    nvtxRangeId_t id = nvtxDomainRangeStartEx(net, MESSAGE(REGISTERED, registered, send));
    work();
    nvtxDomainRangeEnd(net, id);
    nvtxDomainMarkEx(io, MESSAGE(ASCII, ascii, "done"));
    nvtxDomainDestroy(io);
}

static void *end_elsewhere(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    work();
    nvtxRangePushA("left open");
    work_and_end(handed_over);
    return unused;
}

static void *work_unnamed(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    work();
    return unused;
}

static void threads(void) {
    begin();
    handed_over = nvtxRangeStartA("request");
    work();
    run_threads(1, end_elsewhere);
    run_threads(1, work_unnamed);
    work();
}

/* The outer range opens before CUDA starts, and the inner ones close before their work runs. */
static void steps(void) {
    nvtxRangePushA("train");
    begin();
    CUfunction holder = load_kernel("holder");
    nvtxRangePushA("warm");
    hold(holder, NULL);
    nvtxRangePop();
    for (int step = 0; step < 5; step++) {
        nvtxRangePushA("step");
        work();
        nvtxRangePushA("forward");
        work();
        work_and_pop(2);
        nvtxRangePop();
    }
    release_hold();
    nvtxRangePop();
    nvtxRangePushA("never closed");
}

static void misuse(void) {
    static char vast[100000];
    begin();
    EXPECT(nvtxRangePop() < 0, true);
    nvtxRangeEnd(12345);
    work_and_pop(nvtxRangePushA(NULL));
    work_and_pop(nvtxRangePushEx(NULL));
    work_and_pop(nvtxRangePushA(memset(vast, 'x', sizeof vast - 1)));
    for (int depth = 0; depth < 1000; depth++)
        EXPECT(nvtxRangePushA("deep"), depth);
    for (int depth = 999; depth > 0; depth--)
        EXPECT(nvtxRangePop(), depth);
    work_and_pop(0);
}

static void work_in_registered(int number) {
    char name[32];
    snprintf(name, sizeof name, "step %d", number);
    nvtxStringHandle_t handle = nvtxDomainRegisterStringA(NULL, name);
    work_and_pop(nvtxRangePushEx(MESSAGE(REGISTERED, registered, handle)));
}

/* Of more names than are kept, the first and the latest are. */
static void endless_names(void) {
    enum { NAMES = 150000, DROPPED = 90000 };
    char name[32];
    nvtxStringHandle_t dropped = NULL;
    begin();
    for (int number = 0; number < NAMES; number++) {
        snprintf(name, sizeof name, "step %d", number);
        nvtxStringHandle_t handle = nvtxDomainRegisterStringA(NULL, name);
        dropped = number == DROPPED ? handle : dropped;
    }
    work_in_registered(0);
    work_in_registered(NAMES);
    work_and_pop(nvtxRangePushEx(MESSAGE(REGISTERED, registered, dropped)));
    nvtxDomainHandle_t late = nvtxDomainCreateA("created late"),
                       later = nvtxDomainCreateA("created later");
    EXPECT(nvtxDomainRangePushEx(late, MESSAGE(ASCII, ascii, "a")), 0);
    EXPECT(nvtxDomainRangePushEx(later, MESSAGE(ASCII, ascii, "b")), 0);
    work();
}

static int push_numbered(nvtxDomainHandle_t domain, int number) {
    char name[16];
    snprintf(name, sizeof name, "%d", number);
    return nvtxDomainRangePushEx(domain, MESSAGE(ASCII, ascii, name));
}

/* The argument is the depth. Work runs at the bottom, at half the depth on the way up, and after.
 */
static void nest(void) {
    int depth = atoi(arguments[0]);
    begin();
    for (int level = 0; level < depth; level++)
        EXPECT(push_numbered(NULL, level), level);
    work();
    for (int level = depth - 1; level >= 0; level--) {
        if (level == depth / 2 || level == 1)
            work();
        EXPECT(nvtxRangePop(), level);
    }
    EXPECT(nvtxRangePop() < 0, true);
    work();
}

/* Two domains leak in turn. One is then unwound from under the other. */
static void leak_in_domains(void) {
    enum { LEAKS = 3000 };
    begin();
    nvtxDomainHandle_t io = nvtxDomainCreateA("io");
    for (int level = 0; level < LEAKS; level++) {
        EXPECT(push_numbered(io, level), level);
        EXPECT(push_numbered(NULL, level), level);
    }
    for (int level = LEAKS - 1; level >= 0; level--)
        EXPECT(nvtxDomainRangePop(io), level);
    EXPECT(nvtxDomainRangePop(io) < 0, true);
    work();
    for (int level = LEAKS - 1; level > 0; level--)
        EXPECT(nvtxRangePop(), level);
    work_and_pop(0);
}

/* Ranges called "wanted" are buried so deep that they are forgotten. */
static void bury_trigger(void) {
    enum { DEPTH = 3000 };
    begin();
    for (int level = 0; level < DEPTH; level++)
        nvtxRangePushA(level == 100 || level == 200 ? "wanted" : "other");
    for (int level = DEPTH - 1; level >= 0; level--) {
        if (level == 99 || level == 100)
            work();
        nvtxRangePop();
    }
}

/* The argument is how many stay open. A later one ends, and then all but the first few thousand. */
static void leak_started(void) {
    int count = atoi(arguments[0]);
    nvtxRangeId_t *ids = calloc(count, sizeof *ids);
    begin();
    for (int i = 0; i < count; i++)
        ids[i] = nvtxRangeStartA("leaked");
    work_and_end(nvtxRangeStartA("request"));
    work();
    for (int i = 5000; i < count; i++)
        nvtxRangeEnd(ids[i]);
    work();
    free(ids);
}

/* As XLA, which registers a name and three dumps for each operation when it compiles them all. */
static void names_among_dumps(void) {
    enum { OPERATIONS = 8000 };
    static nvtxStringHandle_t names[OPERATIONS], first_dump;
    char text[1200];
    begin();
    for (int number = 0; number < OPERATIONS; number++) {
        snprintf(text, sizeof text, "fusion.%d", number);
        names[number] = nvtxDomainRegisterStringA(NULL, text);
        for (int dump = 3; dump > 0; dump--) {
            snprintf(text, sizeof text, "%-*d", 350 * dump, number);
            nvtxStringHandle_t handle = nvtxDomainRegisterStringA(NULL, text);
            first_dump = first_dump ? first_dump : handle;
        }
        if (number == 0)
            work_and_pop(nvtxRangePushEx(MESSAGE(REGISTERED, registered, first_dump)));
    }
    for (int number = 0; number < OPERATIONS; number += 100)
        work_and_pop(nvtxRangePushEx(MESSAGE(REGISTERED, registered, names[number])));
    work_and_pop(nvtxRangePushEx(MESSAGE(REGISTERED, registered, first_dump)));
}

/* XLA tells by its domain's handle whether a tool is listening. */
static void ask_for_a_tool(void) {
    begin();
    puts(nvtxDomainCreateA("TSL") ? "answered" : "unanswered");
    puts(getenv("NVTX_INJECTION64_PATH") ? "offered" : "not offered");
    nvtxRangePushA("step");
    work();
}

static void numbered(void) {
    static const char *const NAMES[] = {
        "forward, op_id = 17",
        "forward, op_id = 18, sizes = [[8, 8], []], input_op_ids = [(15,0), (0,-1)]",
        "loss, sizes = [[8]]", "bucket, seq = 2k", "load, then pad"};
    begin();
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        work_and_pop(nvtxRangePushA(NAMES[i]));
}

/* A thread that runs what it is handed while the other waits, as PyTorch's autograd engine does. */
struct helper {
    const char *name;
    void (*task)(void);
    sem_t wanted, done;
    pthread_t thread;
};

static struct helper engine = {.name = "pt_autograd_0"}, loader = {.name = "loader"};

static void *serve(void *argument) {
    struct helper *helper = argument;
    CHECK(pthread_setname_np(pthread_self(), helper->name));
    CHECK(cuCtxSetCurrent(context));
    while (sem_wait(&helper->wanted) == 0 && helper->task) {
        helper->task();
        sem_post(&helper->done);
    }
    return NULL;
}

static void hire(struct helper *helper) {
    sem_init(&helper->wanted, 0, 0);
    sem_init(&helper->done, 0, 0);
    CHECK(pthread_create(&helper->thread, NULL, serve, helper));
}

/* With no task, the helper ends. */
static void hand(struct helper *helper, void (*task)(void)) {
    helper->task = task;
    sem_post(&helper->wanted);
    CHECK(task ? sem_wait(&helper->done) : pthread_join(helper->thread, NULL));
}

static void augment(void) {
    work_and_pop(nvtxRangePushA("augment"));
}

/* The thread that it starts gets its name from the system. */
static void backward_pass(void) {
    work();
    hand(&loader, work);
    hand(&loader, augment);
    work_and_pop(nvtxRangePushA("recompute"));
    run_threads(1, work_unnamed);
    work();
}

static void *train(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    for (int step = 0; step < 3; step++) {
        nvtxRangeId_t id = nvtxRangeStartA((char[]){(char)('0' + step), '\0'});
        for (int layer = 0; layer < 4; layer++)
            work();
        nvtxRangePushA("backward");
        hand(&engine, backward_pass);
        nvtxRangePop();
        nvtxRangeEnd(id);
    }
    return unused;
}

static void backward(void) {
    begin();
    nvtxRangePushA("main");
    work();
    hire(&engine);
    hire(&loader);
    run_threads(1, train);
    hand(&engine, work);
    hand(&engine, NULL);
    hand(&loader, NULL);
}

static void two_modules(void) {
    begin();
    void (*push)(void) = dlsym(dlopen("libannotated.so", RTLD_NOW), "push_in_library");
    nvtxRangePushA("program");
    push();
    work_and_pop(1);
    work_and_pop(0);
}

static void without_cuda(void) {
    nvtxRangePushA("alone");
    nvtxRangePop();
    puts(getenv("NVTX_INJECTION64_PATH"));
}

SCENARIOS(SCENARIO(forms), SCENARIO(domains), SCENARIO(threads), SCENARIO(steps), SCENARIO(misuse),
          SCENARIO(endless_names), SCENARIO(names_among_dumps), SCENARIO(ask_for_a_tool),
          SCENARIO(two_modules), SCENARIO(without_cuda), SCENARIO(nest), SCENARIO(leak_in_domains),
          SCENARIO(bury_trigger), SCENARIO(leak_started), SCENARIO(numbered), SCENARIO(backward))
