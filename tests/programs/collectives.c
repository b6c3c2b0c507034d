/* Calls of the stand-in for NCCL. Tests find a line by the mark at its end. */
#include "tests/programs/nccl_stand_in.h"

#include <cudaProfiler.h>
#include <dlfcn.h>

enum { NO_PEER = -1 };

static const struct communicator WORLD = {0xabc, 4, 1};
static const struct nccl *nccl;
static CUstream stream;

static void set_up(void) {
    start(0);
    stream = new_stream(CU_STREAM_NON_BLOCKING);
    nccl = dlsym(dlopen("libnccl-stand-in.so", RTLD_NOW), "NCCL");
    EXPECT(nccl != NULL, true);
    nccl->set_up();
}

static void step(void) {
    set_up();
    nccl->create("ncclCommInitRankConfig", WORLD);
    nccl->use_other_domain();
    for (int i = 0; i < 2; i++)
        nccl->call("ncclAllReduce", WORLD, 4000, NO_PEER, stream); // REDUCE
    CHECK(cuProfilerStart());
    nccl->call("ncclAllReduce", WORLD, 0, NO_PEER, stream);
    nccl->start_group();
    nccl->call("ncclAllGather", WORLD, 100, NO_PEER, stream);
    nccl->start_group();
    nccl->call("ncclAllGather", WORLD, 300, NO_PEER, stream);
    nccl->end_group();
    nccl->end_group();
    nccl->start_group();
    nccl->call("ncclSend", WORLD, 50, 2, stream);
    nccl->call("ncclRecv", WORLD, 50, 0, stream);
    nccl->end_group();
    launch(load_kernel("afterwards"), stream, 0);
}

static void sizes(void) {
    set_up();
    struct communicator grouped = {0x1, 8, 3}, alone = {0x2, 1, 0};
    struct communicator split = {0x3, 2, 0}, kept = {0x4, 2, 0};
    nccl->start_group();
    nccl->create("ncclCommInitRank", grouped);
    nccl->end_group();
    nccl->create("ncclCommInitRank", alone);
    nccl->call("ncclBroadcast", grouped, 1, NO_PEER, stream);
    nccl->call("ncclBroadcast", alone, 2, NO_PEER, stream);
    for (int i = 0; i < 2; i++)
        nccl->create("ncclCommSplit", (struct communicator){0, grouped.ranks, grouped.rank});
    nccl->call("ncclBroadcast", split, 3, NO_PEER, stream);
    nccl->call("ncclBroadcast", kept, 4, NO_PEER, stream);
    nccl->destroy(split);
}

static void replays(void) {
    set_up();
    nccl->create("ncclCommInitRank", WORLD);
    nccl->call("ncclAllReduce", WORLD, 4000, NO_PEER, stream);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < 3; i++)
        nccl->call("ncclAllReduce", WORLD, 4000, NO_PEER, stream); // CAPTURED
    CUgraph graph;
    CUgraphExec executable;
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < 10; i++)
        CHECK(cuGraphLaunch(executable, stream));
}

/* Makes calls until the test says to stop. */
static void endless(void) {
    set_up();
    nccl->create("ncclCommInitRank", WORLD);
    nccl->call("ncclRecv", WORLD, 50, 0, stream);
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 5) == 0)
        for (int i = 0; i < 300; i++)
            nccl->call("ncclAllReduce", WORLD, 4000, NO_PEER, stream);
}

SCENARIOS(SCENARIO(step), SCENARIO(sizes), SCENARIO(replays), SCENARIO(endless))
