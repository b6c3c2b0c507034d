#include "preload/origin/unwinder.h"

#include "preload/base/loader.h"
#include "preload/queue/notes.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/stat.h>

enum { SEARCHED_DESCRIPTORS = 1024 };

typedef int backtrace_function(void **, int);

static backtrace_function *_Atomic trace, *_Atomic glibc_backtrace;

/* libunwind tests addresses by writing through a pipe. If the program closes that and opens files
 * of its own under those numbers, libunwind would read, write and close them. */
static int pipe_ends[2], pipe_end_count;
static ino_t pipe_inode;

static ino_t pipe_at(int file) {
    struct stat info;
    return fstat(file, &info) == 0 && S_ISFIFO(info.st_mode) ? info.st_ino : 0;
}

/* libunwind frees a thread's cache after ThreadSanitizer has let go of the thread, which crashes a
 * program built with it. */
static backtrace_function *find_libunwind(void) {
    if (loader_global_symbol("__tsan_init"))
        return NULL;
    void *library = loader_open("libunwind.so.8");
    return library ? loader_symbol(library, "unw_backtrace") : NULL;
}

/* glibc loads libgcc_s at the first call. Without it there are no frames, and each later call would
 * search for it again. */
static int trace_with_glibc(void **addresses, int max_count) {
    int count = glibc_backtrace ? glibc_backtrace(addresses, max_count) : 0;
    if (count <= 0) {
        trace = NULL;
        notes_post("stacks", "Call stacks are missing: libunwind.so.8 could not be used, and "
                             "libgcc_s.so.1 did not load. Install libgcc.");
    }
    return count;
}

void unwinder_load(void) {
    static ino_t before[SEARCHED_DESCRIPTORS];
    void *addresses[8];
    glibc_backtrace = loader_next_symbol("backtrace");
    for (int file = 0; file < SEARCHED_DESCRIPTORS; file++)
        before[file] = pipe_at(file);
    backtrace_function *function = find_libunwind();
    if (!function) {
        if (trace_with_glibc(addresses, 8) > 0)
            trace = trace_with_glibc;
        return;
    }
    function(addresses, 8);
    for (int file = 0; file < SEARCHED_DESCRIPTORS && pipe_end_count < 2; file++) {
        ino_t inode = pipe_at(file);
        if (inode && inode != before[file] && (!pipe_end_count || inode == pipe_inode)) {
            pipe_inode = inode;
            pipe_ends[pipe_end_count++] = file;
        }
    }
    trace = function;
}

void unwinder_fall_back(void) {
    if (trace)
        trace = trace_with_glibc;
}

int unwinder_trace(void **addresses, int max_count) {
    backtrace_function *function = trace;
    for (int i = 0; function && function != trace_with_glibc && i < pipe_end_count; i++)
        if (pipe_at(pipe_ends[i]) != pipe_inode)
            trace = function = trace_with_glibc;
    return function ? function(addresses, max_count) : 0;
}
