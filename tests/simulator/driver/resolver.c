/* Look-ups that need no device: entry points by name and version, and the names of errors. */
#include "tests/simulator/driver/call.h"

#include <string.h>

static bool is_version_of(const struct entry *entry, const char *name) {
    size_t length = strcspn(entry->symbol, "_");
    return strlen(name) == length && strncmp(entry->symbol, name, length) == 0;
}

/* A name that has per-thread forms gives nothing else to a per-thread request. */
static unsigned wanted_form(const char *name, cuuint64_t flags) {
    unsigned form = 0;
    if (flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        EACH_ENTRY (entry)
            if (is_version_of(*entry, name))
                form |= (*entry)->traits & PER_THREAD;
    return form;
}

static CUresult resolve(const char *name, void **out, int version, cuuint64_t flags,
                        CUdriverProcAddressQueryResult *status) {
    if (!name || !out || version > config.driver_version ||
        flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return CUDA_ERROR_INVALID_VALUE;
    unsigned form = wanted_form(name, flags);
    const struct entry *best = NULL;
    CUdriverProcAddressQueryResult failure = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    EACH_ENTRY (entry) {
        if (!is_version_of(*entry, name) || ((*entry)->traits & PER_THREAD) != form)
            continue;
        failure = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if ((*entry)->version <= version && (!best || (*entry)->version > best->version))
            best = *entry;
    }
    *out = best ? (void *)best->function : NULL;
    if (status)
        *status = best ? CU_GET_PROC_ADDRESS_SUCCESS : failure;
    return CUDA_SUCCESS;
}

static CUresult resolve_or_fail(const char *name, void **out, int version, cuuint64_t flags) {
    TRY(resolve(name, out, version, flags, NULL));
    return *out ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

#define ERROR(name, text)                                                                          \
    { CUDA_ERROR_##name, "CUDA_ERROR_" #name, text }
static const struct {
    CUresult result;
    const char *name, *text;
} errors[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    ERROR(INVALID_VALUE, "invalid argument"),
    ERROR(OUT_OF_MEMORY, "out of memory"),
    ERROR(NOT_INITIALIZED, "initialization error"),
    ERROR(DEINITIALIZED, "driver shutting down"),
    ERROR(NO_DEVICE, "no CUDA-capable device is detected"),
    ERROR(INVALID_DEVICE, "invalid device ordinal"),
    ERROR(INVALID_IMAGE, "device kernel image is invalid"),
    ERROR(INVALID_CONTEXT, "invalid device context"),
    ERROR(FILE_NOT_FOUND, "file not found"),
    ERROR(INVALID_HANDLE, "invalid resource handle"),
    ERROR(ILLEGAL_STATE, "the operation cannot be performed in the present state"),
    ERROR(NOT_FOUND, "named symbol not found"),
    ERROR(NOT_READY, "device not ready"),
    ERROR(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    ERROR(CONTEXT_IS_DESTROYED, "context is destroyed"),
    ERROR(ASSERT, "device-side assert triggered"),
    ERROR(HOST_MEMORY_ALREADY_REGISTERED, "the memory range is already mapped"),
    ERROR(MISALIGNED_ADDRESS, "misaligned address"),
    ERROR(LAUNCH_FAILED, "unspecified launch failure"),
    ERROR(NOT_SUPPORTED, "operation not supported"),
    ERROR(STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"),
    ERROR(STREAM_CAPTURE_INVALIDATED, "operation failed due to a previous error during capture"),
    ERROR(STREAM_CAPTURE_MERGE, "operation would merge separate capture sequences"),
    ERROR(STREAM_CAPTURE_UNMATCHED, "capture was not ended in the same stream as it began"),
    ERROR(STREAM_CAPTURE_ISOLATION, "dependency created on uncaptured work in another stream"),
    ERROR(STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capturing stream"),
    ERROR(CAPTURED_EVENT, "the event was last recorded in a capturing stream"),
    ERROR(STREAM_CAPTURE_WRONG_THREAD, "the capture was begun by another thread"),
    ERROR(GRAPH_EXEC_UPDATE_FAILURE, "the graph update was not performed"),
    ERROR(UNKNOWN, "unknown error"),
};

static CUresult describe(CUresult result, bool by_name, const char **out) {
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].result == result)
            return GIVE(out, by_name ? errors[i].name : errors[i].text);
    if (out)
        *out = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}

ENTRY(cuGetProcAddress, 11030, BEFORE_INIT,
      (const char *name, void **out, int version, cuuint64_t flags),
      resolve_or_fail(name, out, version, flags))
ENTRY(cuGetProcAddress_v2, 12000, BEFORE_INIT,
      (const char *name, void **out, int version, cuuint64_t flags,
       CUdriverProcAddressQueryResult *status),
      resolve(name, out, version, flags, status))
ENTRY(cuGetErrorName, 6000, BEFORE_INIT, (CUresult result, const char **out),
      describe(result, true, out))
ENTRY(cuGetErrorString, 6000, BEFORE_INIT, (CUresult result, const char **out),
      describe(result, false, out))
ENTRY(cuGetExportTable, 3000, BEFORE_INIT, (const void **out, const CUuuid *id),
      out &&id ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE)
