#include "analyzer/symbols/library_code.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

/* Each list holds shell patterns, between spaces. */

static const char RUNTIME_FILES[] = "libcudart[.-]*";

/* Wheels put a hash after a library's name, as in libgomp-a34b3233.so.1. */
static const char LIBRARY_FILES[] =
    "libcuda.so* libcudart[.-]* libcublas* libcudnn* libcufft* libcurand* libcusolver* "
    "libcusparse* libcutensor* libcudss* libcufile* libcupti* libnccl* libnpp* libnvjpeg* "
    "libnvrtc* libnvshmem* libnvinfer* libnvidia-* libnvomp* libacccuda* libaccdev* libacchost* "
    "libwarpline.so* "
    "libtorch* libc10* libcaffe2* libtensorflow* libonnxruntime* libxla* __triton_launcher* "
    "libmpi[._-]* libmpich* libopen-pal* libuc[mpst][._-]* libkokkos* "
    "python python[0-9]* libpython* _ctypes.* _cffi_backend.* libffi[.-]* "
    "julia libjulia* java libjvm.so libjli.so libR.so ruby libruby* node "
    "ld-* libc[.-]* libpthread[.-]* libdl[.-]* libstdc++* libc++* libgcc_s* libgomp[.-]* "
    "libomp[.-]* libiomp* libtbb* lib[at]san.* linux-vdso*";

/* Python packages, by their folder under site-packages or dist-packages. */
static const char LIBRARY_PATHS[] =
    "*-packages/torch/* *-packages/triton/* *-packages/jax* *-packages/tensorflow/* "
    "*-packages/cupy* *-packages/numba* *-packages/pycuda/* *-packages/numpy/* *-packages/cuda/* "
    "*-packages/nvidia/* */lib-dynload/* */.triton/cache/* */torchinductor_*";

static const char LIBRARY_SOURCES[] =
    "*.cudafe1.stub.c */cuda_runtime.h */cuda_runtime_api.h */crt/device_functions.h "
    "*/crt/host_runtime.h */include/cccl/* */include/thrust/* */include/cub/* */include/cuda/* "
    "*/include/cutlass/* */include/c++/* */include/ATen/* */include/c10/* */include/torch/* "
    "*/include/pybind11/* */Kokkos_*";

static const char LIBRARY_SYMBOLS[] =
    "_start libcudart_static_* __cudart* *__device_stub_* *__cudaLaunchKernel_helper* "
    "*__sti____cudaRegisterAll* *__nv_hdl_wrapper_t* _ZL16cudaLaunchKernel* "
    "_ZL14cudaMallocHost* _ZL15cudaEventCreate*";

/* Mangled names of namespaces, as they follow "_Z" and its marks of nesting. */
static const char LIBRARY_SCOPES[] =
    "S[tabsiod]* 9__gnu_cxx* 6cudart* 6thrust* 3cub* 4cuda* 7cutlass* 2at* 3c10* 5torch* "
    "8pybind11* 6Kokkos* 4RAJA*";

static bool matches(const char *patterns, const char *text) {
    char pattern[64];
    for (const char *at = patterns; *at; at += *at == ' ') {
        size_t length = strcspn(at, " ");
        *stpncpy(pattern, at, MIN(length, sizeof pattern - 1)) = '\0';
        if (fnmatch(pattern, text, 0) == 0)
            return true;
        at += length;
    }
    return false;
}

bool library_code_is_file(const char *path) {
    return matches(LIBRARY_FILES, basename(path)) || matches(LIBRARY_PATHS, path);
}

bool library_code_is_runtime_file(const char *path) {
    return matches(RUNTIME_FILES, basename(path));
}

bool library_code_is_python(const char *path) {
    const char *name = basename(path);
    return strncmp(name, "python", 6) == 0 || strncmp(name, "libpython", 9) == 0;
}

bool library_code_is_installed(const char *path) {
    return matches("*/site-packages/* */dist-packages/*", path);
}

static bool is_runtime_name(const char *name) {
    return strncmp(name, "cuda", 4) == 0 && isupper((unsigned char)name[4]);
}

/* Such as cudaMalloc<float>, which cuda_runtime.h defines. */
static bool is_runtime_template(const char *scope) {
    char *name = NULL;
    size_t length = strtoul(scope, &name, 10);
    return is_runtime_name(name) && length < strlen(name) && name[length] == 'I';
}

bool library_code_is_function(const struct source_frame *frame) {
    const char *symbol = frame->symbol ? frame->symbol : "";
    if (matches(LIBRARY_SYMBOLS, symbol))
        return true;
    /* The source file decides, where it is known. A user may also write in a library's namespace.
     */
    if (frame->file)
        return matches(LIBRARY_SOURCES, frame->file);
    if (strncmp(symbol, "_Z", 2) != 0)
        return false;
    size_t marks = strspn(symbol + 2, "ZNKL");
    const char *scope = symbol + 2 + marks;
    bool is_nested = memchr(symbol + 2, 'N', marks) || *scope == 'S';
    return is_nested ? matches(LIBRARY_SCOPES, scope) : is_runtime_template(scope);
}

char *library_code_runtime_call(const char *symbol) {
    const char *name = symbol ? symbol + strspn(symbol, "_") : "";
    /* A <<<>>> makes these calls first, and one of them may be what starts the driver. */
    if (matches("cudaP*CallConfiguration cudaGetKernel", name) && name != symbol)
        return memory_copy_text("cudaLaunchKernel");
    /* An underscore starts a suffix such as _v2 or _ptsz, and a dot one of a compiler's clones. */
    return is_runtime_name(name) ? memory_check(strndup(name, strcspn(name, "_."))) : NULL;
}

bool library_code_is_stub_of(const char *stub, const char *symbol) {
    const char *kernel = stub ? strstr(stub, "__device_stub__Z") : NULL;
    if (!kernel || !symbol)
        return false;
    char *wanted = NULL;
    if (strncmp(symbol, "_Z", 2) == 0) {
        /* The stub leaves out the L of a static function. */
        const char *rest = symbol + 2 + (symbol[2] == 'L');
        wanted = memory_format("_Z%.*s", (int)strcspn(rest, "."), rest);
    } else {
        int length = (int)strcspn(symbol, "<.");
        wanted = memory_format("%d%.*s", length, length, symbol);
    }
    bool found = strstr(kernel, wanted);
    free(wanted);
    return found;
}
