/* The route in through NVTX, which loads us as its injection library at each module's first call.
 * Every form of a call is reduced to a domain and a UTF-8 name, for call/annotations.h. */
#include "preload/base/loader.h"
#include "preload/base/phase.h"
#include "preload/call/annotations.h"
#include "preload/call/nccl/calls.h"
#include "preload/call/program_thread.h"
#include "preload/call/threads.h"
#include "preload/cuda/streams.h"
#include "preload/intercept/nvtx/nvtx_payloads.h"
#include "preload/life/lifecycle.h"
#include "preload/origin/open_range.h"
#include "preload/origin/registered_texts.h"
#include "preload/origin/thread_names.h"
#include "schema/settings.h"
#include "support/macros.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <errno.h>
#include <stdlib.h>

typedef char name_buffer[RANGE_TEXT_SIZE];

static struct program_thread *recording_thread(void) {
    return phase_is_disabled() ? NULL : threads_current();
}

/* A domain's handle is that of its name, which is used here so that it is kept. */
static uintptr_t create_domain_a(const char *name) {
    name_buffer buffer;
    uint64_t handle = registered_texts_add(name);
    registered_texts_use(handle, buffer);
    nvtx_payloads_note_domain(handle, name);
    return handle;
}

/* Not `wcstombs`, whose result follows the program's locale. */
static const char *to_utf8(const wchar_t *wide, name_buffer buffer) {
    static const unsigned char LEADS[] = {0, 0xC0, 0xE0, 0xF0};
    char *end = buffer;
    for (; wide && *wide && end < buffer + RANGE_TEXT_SIZE - sizeof LEADS; wide++) {
        uint32_t c = (uint32_t)*wide > 0x10FFFF ? 0xFFFD : (uint32_t)*wide;
        int following = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
        *end++ = (char)(LEADS[following] | c >> (6 * following));
        while (following--)
            *end++ = (char)(0x80 | (c >> (6 * following) & 0x3F));
    }
    *end = '\0';
    return buffer;
}

static const char *message_of(const nvtxEventAttributes_t *attributes, name_buffer buffer) {
    if (!attributes ||
        attributes->size < offsetof(nvtxEventAttributes_t, message) + sizeof attributes->message)
        return NULL;
    switch (attributes->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return attributes->message.ascii;
    case NVTX_MESSAGE_TYPE_UNICODE:
        return to_utf8(attributes->message.unicode, buffer);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return registered_texts_use((uintptr_t)attributes->message.registered, buffer);
    default:
        return NULL;
    }
}

#define DEFINE_FORMS(type, verb)                                                                   \
    static type verb##_in_domain(uintptr_t domain, const nvtxEventAttributes_t *attributes) {      \
        name_buffer buffer;                                                                        \
        return annotations_##verb(recording_thread(), domain, message_of(attributes, buffer));     \
    }                                                                                              \
    static type verb##_ex(const nvtxEventAttributes_t *attributes) {                               \
        return verb##_in_domain(0, attributes);                                                    \
    }                                                                                              \
    static type verb##_a(const char *name) {                                                       \
        return annotations_##verb(recording_thread(), 0, name);                                    \
    }                                                                                              \
    static type verb##_w(const wchar_t *name) {                                                    \
        name_buffer buffer;                                                                        \
        return annotations_##verb(recording_thread(), 0, to_utf8(name, buffer));                   \
    }

DEFINE_FORMS(void, mark)
DEFINE_FORMS(int, push)
DEFINE_FORMS(nvtxRangeId_t, start)

static int push_in_any_domain(uintptr_t domain, const nvtxEventAttributes_t *attributes) {
    struct program_thread *thread = nvtx_payloads_is_nccl(domain) ? recording_thread() : NULL;
    if (!thread)
        return push_in_domain(domain, attributes);
    int errno_before = errno;
    name_buffer buffer;
    const char *name = message_of(attributes, buffer);
    struct nccl_payload payload = nvtx_payloads_of_event(attributes);
    nccl_calls_push(thread, name, &payload);
    errno = errno_before;
    return annotations_push(thread, domain, name);
}

int nvtx_pop_nccl(uintptr_t domain, const struct nccl_payload *payload) {
    int errno_before = errno;
    nccl_calls_pop(payload);
    errno = errno_before;
    return annotations_pop(recording_thread(), domain);
}

static int pop_in_domain(uintptr_t domain) {
    return nvtx_payloads_is_nccl(domain) ? nvtx_pop_nccl(domain, &NCCL_NO_PAYLOAD)
                                         : annotations_pop(recording_thread(), domain);
}

static int pop(void) {
    return pop_in_domain(0);
}

static void end(nvtxRangeId_t id) {
    annotations_end(recording_thread(), id);
}

static void end_in_domain(uintptr_t domain, nvtxRangeId_t id) {
    (void)domain;
    end(id);
}

static uintptr_t create_domain_w(const wchar_t *name) {
    name_buffer buffer;
    return create_domain_a(to_utf8(name, buffer));
}

static uintptr_t register_a(uintptr_t domain, const char *text) {
    (void)domain;
    return registered_texts_add(text);
}

static uintptr_t register_w(uintptr_t domain, const wchar_t *text) {
    name_buffer buffer;
    return register_a(domain, to_utf8(text, buffer));
}

static void name_thread_w(uint32_t thread_id, const wchar_t *name) {
    name_buffer buffer;
    thread_names_set(thread_id, to_utf8(name, buffer));
}

/* A cudaStream_t is the same handle as a CUstream. */
static void name_stream_w(CUstream stream, const wchar_t *name) {
    name_buffer buffer;
    streams_set_name(stream, name ? to_utf8(name, buffer) : NULL);
}

static const struct nvtx_callback {
    NvtxCallbackModule module;
    unsigned id;
    void *function;
} CALLBACKS[] = {
#define CORE(id, function) IN(CORE, id, function)
#define DOMAIN(id, function) IN(CORE2, Domain##id, function)
#define IN(module, id, function)                                                                   \
    { NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##id, (void *)(function) }
    CORE(MarkEx, mark_ex),
    CORE(MarkA, mark_a),
    CORE(MarkW, mark_w),
    CORE(RangeStartEx, start_ex),
    CORE(RangeStartA, start_a),
    CORE(RangeStartW, start_w),
    CORE(RangeEnd, end),
    CORE(RangePushEx, push_ex),
    CORE(RangePushA, push_a),
    CORE(RangePushW, push_w),
    CORE(RangePop, pop),
    DOMAIN(MarkEx, mark_in_domain),
    DOMAIN(RangeStartEx, start_in_domain),
    DOMAIN(RangeEnd, end_in_domain),
    DOMAIN(RangePushEx, push_in_any_domain),
    DOMAIN(RangePop, pop_in_domain),
    DOMAIN(RegisterStringA, register_a),
    DOMAIN(RegisterStringW, register_w),
    DOMAIN(CreateA, create_domain_a),
    DOMAIN(CreateW, create_domain_w),
    CORE(NameOsThreadA, thread_names_set),
    CORE(NameOsThreadW, name_thread_w),
    IN(CUDA, NameCuStreamA, streams_set_name),
    IN(CUDA, NameCuStreamW, name_stream_w),
    IN(CUDART, NameCudaStreamA, streams_set_name),
    IN(CUDART, NameCudaStreamW, name_stream_w),
};

/* Not `settings_get`, which would fix them before the program has had a chance to set any. */
static bool is_wanted(void) {
    struct settings settings;
    struct error ignored;
    settings_read(&settings, &ignored);
    return !settings.no_nvtx;
}

/* Returning 0 makes NVTX behave as if no tool were there. */
EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table) {
    if (!is_wanted())
        return 0;
    lifecycle_load();
    const NvtxExportTableCallbacks *exports = get_export_table(NVTX_ETID_CALLBACKS);
    for (size_t i = 0; exports && i < COUNT_OF(CALLBACKS); i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (exports->GetModuleFunctionTable(CALLBACKS[i].module, &table, &size) &&
            CALLBACKS[i].id < size && table[CALLBACKS[i].id])
            *table[CALLBACKS[i].id] = (NvtxFunctionPointer)CALLBACKS[i].function;
    }
    return exports != NULL;
}

/* For each of NVTX's extensions that a module uses. */
EXPORTED int InitializeInjectionNvtxExtension(const struct nvtx_module *module) {
    return is_wanted() && nvtx_payloads_attach(module);
}

/* So that plain LD_PRELOAD gets ranges too, unless another tool has asked for them. */
__attribute__((constructor)) static void offer_to_nvtx(void) {
    int errno_before = errno; /* A program starts with 0, and `realpath` sets it even on success. */
    char *path = is_wanted() ? realpath(loader_own_path(), NULL) : NULL;
    if (path)
        loader_default_variable("NVTX_INJECTION64_PATH", path);
    free(path);
    errno = errno_before;
}
