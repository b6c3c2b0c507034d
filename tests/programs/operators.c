/* Launches from inside what looks like PyTorch's operators: functions that have their symbols, and
 * the ranges of `emit_nvtx`. */
#include "tests/programs/program.h"

#include <nvtx3/nvToolsExt.h>

/* Some of the schemas that PyTorch registers. That of `addmm` is only the end of another. */
const char *const SCHEMAS[] = {
    "linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor",
    "sspaddmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    "add_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) -> Tensor(a!)",
    "_foreach_scatter_reduce(Tensor[] self) -> ()",
    "scatter.reduce(Tensor self, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor",
    "scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor",
    "sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False) -> Tensor",
};

static CUfunction kernel;

typedef void frame(void *const *inner);

/* Calls the next of a list of functions, or at its end launches. */
#define FRAME(name, symbol)                                                                        \
    frame name __asm__(symbol);                                                                    \
    __attribute__((noipa)) void name(void *const *inner) {                                         \
        if (*inner)                                                                                \
            ((frame *)*inner)(inner + 1);                                                          \
        else                                                                                       \
            launch(kernel, NULL, NS_PER_US);                                                       \
        __asm__ volatile("");                                                                      \
    }

#define APPLY "5applyEOSt6vectorIN2at6TensorESaIS4_EE"

FRAME(user, "user")
FRAME(linear, "_ZN2at4_ops6linear4callERKNS_6TensorE")
FRAME(addmm, "_ZN2at4_ops5addmm10redispatchERKNS_6TensorE")
FRAME(add_in_place, "_ZN2at4_ops11add__Tensor4callERNS_6TensorE")
FRAME(scatter, "_ZN2at4_ops14scatter_reduce4callERKNS_6TensorE")
FRAME(scatter_add, "_ZN2at4_ops11scatter_add4callERKNS_6TensorE")
FRAME(sum, "_ZN2at4_ops15sum_dim_IntList4callERKNS_6TensorE")
FRAME(engine, "_ZN5torch8autograd6Engine17evaluate_functionEv")
FRAME(addmm_node, "_ZN5torch8autograd9generated14AddmmBackward0" APPLY)
FRAME(accumulate, "_ZN5torch8autograd14AccumulateGrad5applyEOSt6vectorIN2at6TensorESaIS4_EE")
FRAME(python_node, "_ZN5torch8autograd6PyNode5applyEOSt6vectorIN2at6TensorESaIS4_EE")

#define LAUNCH_IN(...) user((void *const[]){__VA_ARGS__, NULL})

static void symbols(void) {
    start(0);
    kernel = load_kernel("work");
    LAUNCH_IN(user);
    LAUNCH_IN(linear, addmm);
    LAUNCH_IN(addmm);
    LAUNCH_IN(add_in_place);
    LAUNCH_IN(scatter);
    LAUNCH_IN(scatter_add);
    LAUNCH_IN(engine, addmm_node, sum);
    LAUNCH_IN(engine, sum);
    LAUNCH_IN(engine, accumulate, add_in_place);
    LAUNCH_IN(engine, python_node, linear, addmm);
    LAUNCH_IN(engine, python_node, engine, addmm_node, addmm);
}

/* The arguments are "pop", "launch", or a name to push. */
static void ranges(void) {
    start(0);
    kernel = load_kernel("work");
    int depth = 0;
    for (char **word = arguments; *word; word++) {
        if (strcmp(*word, "launch") == 0)
            launch(kernel, NULL, NS_PER_US);
        else if (strcmp(*word, "pop") == 0)
            EXPECT(nvtxRangePop(), --depth);
        else
            EXPECT(nvtxRangePushA(*word), depth++);
    }
}

/* Each launch has shapes of its own. */
static void growing(void) {
    start(0);
    kernel = load_kernel("work");
    for (int size = 1; size <= atoi(arguments[0]); size++) {
        char name[64];
        snprintf(name, sizeof name, "aten::relu, op_id = %d, sizes = [[%d]]", size, size);
        nvtxRangePushA(name);
        launch(kernel, NULL, NS_PER_US);
        nvtxRangePop();
    }
}

SCENARIOS(SCENARIO(symbols), SCENARIO(ranges), SCENARIO(growing))
