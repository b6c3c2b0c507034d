#include "analyzer/trace/communication.h"

#include "analyzer/text/text.h"
#include "analyzer/trace/communication.sql.h"
#include "support/demangle.h"

#include <fnmatch.h>
#include <string.h>

enum { LONGEST_SYMBOL = 1 << 14, LONGEST_SCOPED_NAME = 200 };

enum name_meaning { NAME_SAYS_NOTHING, NAME_COMMUNICATES, NAME_IS_LOCAL };

/* Each pattern is matched with "::" and a kernel's qualified name. A name that any program might
 * use needs its namespace. */
static const char *const LIBRARY_KERNELS[] = {
    /* NCCL and RCCL. Up to 2.7, the collective came first in the name. */
    "::nccl?(Dev|SymDev|SymkDev)Kernel?(Debug)_*",
    "::nccl@(AllReduce|AllGather|Reduce|Broadcast|SendRecv)*Kernel_*",
    "::@(rcclGenericKernel|rccl_main_kernel)*",
    "::nccl_ep::*@(::dispatch|::combine)",
    /* MSCCL and MSCCL++ */
    "::mscclKernel_*",
    "::mscclpp::?(*::)@(executionKernel|allreduce*|allgather*)",
    /* vLLM, and the copies of its kernels in SGLang, FlashInfer and AITER */
    "*::cross_device_reduce_[12]stage*",
    "*::allreduce_prototype_twoshot",
    /* SGLang */
    "::sglang::allreduce_LL_[12]node",
    "::?(sglang::)all_reduce_one_shot?(_push)_kernel",
    /* TensorRT-LLM and FlashInfer. Their all-reduce may be fused with a norm. */
    "*::@(one|two)ShotAllReduceKernel",
    "*::@(one|two)shotAllreduce?(Fusion)Kernel",
    "*::*one_shot_?(prenorm_)all_reduce_norm_kernel",
    "*::*allreduce_fusion_kernel_@(oneshot_lamport|twoshot_sync)",
    "*::@(moeAllToAllKernel|moeA2ADispatchKernel|moeA2ACombineKernel|allToAllMetadataDevice)",
    "::flashinfer::mixed_comm::*@(allreduce|allgather|reducescatter)_kernel",
    "::flashinfer::comm::@(pcie_ipc|ulysses)::*_kernel",
    /* DeepEP, which is dpsk::ep in DeepSeek's own traces. Its layout, epilogue and mask kernels are
       local. */
    "::@(deep_ep|dpsk::ep)::*::?(cached_)?(notify_)@(dispatch|combine)",
    "::@(deep_ep|dpsk::ep)::*::@(cached_notify|barrier|clean_low_latency_buffer)",
    "::deep_ep::*::@(?(hybrid_)@(dispatch|combine)|barrier|pp_send|pp_recv)_impl",
    "::deep_ep::*::engram_fetch?(_wait)_impl",
    "::hybrid_ep::@(dispatch|combine|device_sync|rdma_sync)_kernel",
    /* NVSHMEM's calls on a stream */
    "::@(alltoall|broadcast|fcollect|rdxn|reducescatter)_on_stream_kernel",
    "::@(barrier|sync)_on_stream_kernel_threadgroup",
    "::nvshmemi_@(proxy_*_entrypoint*|*_on_stream_kernel|signal_op_kernel)",
    /* PyTorch's symmetric memory */
    "::@(one|two)_shot_all_reduce_kernel?(_inplace)",
    "::multimem_@(all_reduce|all_gather|one_shot_reduce)_kernel",
    "::c10d::symmetric_memory::@(barrier|put_signal|wait_signal)_kernel",
    "::c10d::nvshmem_extension::@(allToAllV*|exchangeSplitAndOffset*|tile_reduce_kernel)",
    "::c10d::nccl_extension::@(lsa_*|nccl_wait_for_signal)_kernel",
    /* Userbuffers, in Transformer Engine and TensorRT-LLM */
    "*::userbuffers_fp16_sum_*",
    "*::kuserbuffers_@(push|pull)*",
    /* XLA */
    "::stream_executor::gpu::@(AllReduce|RaggedAllToAll|MultiGpuBarrier)*KernelImpl",
};

/* What those libraries launch that touches no other GPU. */
static const char *const LOCAL_KERNELS[] = {
    "::oneRankReduce",
    "::nvshmemi_@(init_array|team_index|team_mapping)_kernel",
    "::mscclpp::*ProbeKernel",
};

/* "::ns::f" of "void ns::(anonymous namespace)::f<4>(int)", mangled or not. To be freed. */
static char *scoped_name_of(const char *name) {
    static const char *const SKIPPED[] = {"void ", "(anonymous namespace)::", "<unnamed>::"};
    char *demangled = strlen(name) < LONGEST_SYMBOL ? demangle(name) : NULL;
    const char *at = demangled ? demangled : name;
    char *scoped = memory_zeroed(LONGEST_SCOPED_NAME + 1, 1), *end = stpcpy(scoped, "::");
    for (const char *before = NULL; at != before;) {
        before = at;
        for (size_t i = 0; i < COUNT_OF(SKIPPED); i++)
            at += text_starts_with(at, SKIPPED[i]) ? strlen(SKIPPED[i]) : 0;
        size_t length = text_word_length(at);
        length += text_starts_with(at + length, "::") ? strlen("::") : 0;
        end = mempcpy(end, at, MIN(length, (size_t)(scoped + LONGEST_SCOPED_NAME - end)));
        at += length;
    }
    free(demangled);
    return scoped;
}

static bool matches_any(const char *scoped_name, const char *const *patterns, size_t count) {
    while (count--)
        if (fnmatch(patterns[count], scoped_name, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

struct communication communication_begin(struct session *session, const struct filter *filter) {
    struct communication communication = {.filter = filter};
    sqlite3_stmt *row = session_query(session, SQL_COMMUNICATION_LAUNCHES, NO_VALUES);
    while (session_step(session, row)) {
        int64_t id = column_integer(row, 0);
        memory_check(map_put(&communication.launched, &id, sizeof id, 0, NULL));
    }
    return communication;
}

void communication_end(struct communication *communication) {
    map_clear(&communication->launched);
    map_clear(&communication->names);
}

static enum name_meaning meaning_of(struct communication *communication, const char *name) {
    bool is_new = false;
    enum name_meaning *meaning =
        memory_check(map_put(&communication->names, name, strlen(name), sizeof *meaning, &is_new));
    if (!is_new)
        return *meaning;
    const struct map *waiting = communication->filter->waiting_kernels;
    char *scoped = scoped_name_of(name);
    if (matches_any(scoped, LOCAL_KERNELS, COUNT_OF(LOCAL_KERNELS)))
        *meaning = NAME_IS_LOCAL;
    else if (matches_any(scoped, LIBRARY_KERNELS, COUNT_OF(LIBRARY_KERNELS)) ||
             (waiting && map_get(waiting, name, strlen(name))))
        *meaning = NAME_COMMUNICATES;
    free(scoped);
    return *meaning;
}

bool communication_includes(struct communication *communication, int64_t activity_id,
                            const char *name, bool is_declared) {
    enum name_meaning meaning = meaning_of(communication, name);
    if (meaning != NAME_SAYS_NOTHING)
        return meaning == NAME_COMMUNICATES;
    return is_declared || map_get(&communication->launched, &activity_id, sizeof activity_id);
}
