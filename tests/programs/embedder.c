/* Usage: embedder LIBPYTHON
 *
 * Starts CUDA, and only then loads Python, privately. Fills 1 byte before that, 2 from Python, 3
 * after its end, and 4 after it has been closed. */
#include "tests/programs/program.h"

#include <dlfcn.h>

enum { TAKES_NO_ARGUMENTS = 4 };

#define PYTHON(name, type, ...) ((type(*)(__VA_ARGS__))dlsym(python, #name))

static void *python;
static CUdeviceptr memory;

static void *fill(void *module, void *unused) {
    (void)module, (void)unused;
    CHECK(cuMemsetD8(memory, 0, 2));
    return PYTHON(PyLong_FromLong, void *, long)(0);
}

static struct {
    const char *name;
    void *(*function)(void *, void *);
    int flags;
    const char *help;
} methods[2] = {{"fill", fill, TAKES_NO_ARGUMENTS, NULL}};

int main(int count, char **words) {
    EXPECT(count, 2);
    start(0);
    memory = device_memory(4);
    CHECK(cuMemsetD8(memory, 0, 1));
    python = dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
    EXPECT(python != NULL, true);
    PYTHON(Py_InitializeEx, void, int)(0);
    void *module = PYTHON(PyImport_AddModule, void *, const char *)("__main__");
    CHECK(PYTHON(PyModule_AddFunctions, int, void *, void *)(module, methods));
    CHECK(PYTHON(PyRun_SimpleString, int, const char *)("def work():\n    fill()\nwork()"));
    CHECK(PYTHON(Py_FinalizeEx, int, void)());
    CHECK(cuMemsetD8(memory, 0, 3));
    CHECK(dlclose(python));
    CHECK(cuMemsetD8(memory, 0, 4));
    return 0;
}
