#include "preload/record/unwinder.h"

#include "preload/record/loader.h"
#include "preload/record/notes.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/stat.h>

enum { SEARCHED_DESCRIPTORS = 1024 };

typedef int backtrace_function(void **, int);

static backtrace_function *_Atomic trace, *_Atomic uncached_trace;

/* libunwind tests addresses by writing through a pipe. If the program closes that and opens files
 * of its own under those numbers, libunwind would read, write and close them. */
static int pipe_ends[2], pipe_end_count;
static ino_t pipe_inode;

static ino_t pipe_at(int file) {
    struct stat info;
    return fstat(file, &info) == 0 && S_ISFIFO(info.st_mode) ? info.st_ino : 0;
}

/* libunwind frees a thread's cache after ThreadSanitizer has let go of the thread, which crashes a
 * program built with it. That one gets glibc's slower unwinder. */
static backtrace_function *find_backtrace(void) {
    uncached_trace = loader_next_symbol("backtrace");
    if (loader_global_symbol("__tsan_init"))
        return uncached_trace;
    void *library = loader_open("libunwind.so.8");
    return library ? loader_symbol(library, "unw_backtrace") : NULL;
}

bool unwinder_load(void) {
    static ino_t before[SEARCHED_DESCRIPTORS];
    for (int file = 0; file < SEARCHED_DESCRIPTORS; file++)
        before[file] = pipe_at(file);
    backtrace_function *function = find_backtrace();
    if (!function)
        return false;
    void *addresses[8];
    function(addresses, 8);
    for (int file = 0; file < SEARCHED_DESCRIPTORS && pipe_end_count < 2; file++) {
        ino_t inode = pipe_at(file);
        if (inode && inode != before[file] && (!pipe_end_count || inode == pipe_inode)) {
            pipe_inode = inode;
            pipe_ends[pipe_end_count++] = file;
        }
    }
    trace = function;
    return true;
}

void unwinder_distrust_cache(void) {
    if (trace)
        trace = uncached_trace;
}

int unwinder_trace(void **addresses, int most) {
    backtrace_function *function = trace;
    for (int i = 0; function && function != uncached_trace && i < pipe_end_count; i++) {
        if (pipe_at(pipe_ends[i]) != pipe_inode) {
            trace = function = NULL;
            notes_post("stacks",
                       "Call stacks stop where the program closed libunwind's descriptors.");
        }
    }
    return function ? function(addresses, most) : 0;
}
