#include "preload/origin/python/interpreter.h"

#include "preload/base/hot.h"
#include "preload/base/loaded_object.h"
#include "preload/base/loader.h"
#include "preload/origin/python/code_frees.h"
#include "preload/origin/python/layout_table.h"
#include "preload/origin/python/objects.h"
#include "preload/queue/notes.h"
#include "support/macros.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FINAL_RELEASE = 0xF, MAX_MEMBERS = 64 };

struct python_version {
    long major, minor;
    bool is_final;
};

/* The object that holds the interpreter, and the program, which has its own copy of any variable
 * that it refers to. */
struct python_home {
    struct loaded_object object, program;
    bool is_found, has_pypy;
};

HOT_DATA const struct python_interpreter *_Atomic python_interpreter_found;

static struct python_interpreter interpreter;
static struct python_home home;
static bool is_judged; /* Only while the loader is frozen. */

static const char *variable(const char *name) {
    const char *copy = loaded_object_find_variable(&home.program, name);
    return copy ? copy : loaded_object_find_variable(&home.object, name);
}

static bool take_if_python(const struct loaded_object *object, void *data) {
    struct python_home *found = data;
    if (!found->program.dynamic)
        found->program = *object;
    found->object = *object;
    found->has_pypy |= loaded_object_function_address(object, "PyPy_GetVersion") != NULL;
    return found->is_found = loaded_object_function_address(object, "Py_GetVersion") != NULL;
}

/* The number is there from 3.11. The function rewrites a text that another thread may be reading.
 */
static struct python_version read_version(void) {
    const unsigned long *number = (const void *)variable("Py_Version");
    if (number)
        return (struct python_version){(long)(*number >> 24), (long)(*number >> 16 & 0xFF),
                                       (*number >> 4 & 0xF) == FINAL_RELEASE};
    const char *text =
        ((const char *(*)(void))loaded_object_function_address(&home.object, "Py_GetVersion"))();
    char *rest = NULL;
    struct python_version version = {.major = strtol(text, &rest, 10)};
    version.minor = strtol(rest + (*rest == '.'), &rest, 10);
    rest += strspn(rest, ".0123456789");
    version.is_final = *rest == ' ' || *rest == '+';
    return version;
}

static bool has_size(const struct python_layout *layout, const char *type_name, int size) {
    const char *type = variable(type_name);
    return type && object_word(type, layout->object_type) == (uintptr_t)variable("PyType_Type") &&
           object_word(type, layout->type_size) == (uintptr_t)size;
}

/* The type of code objects lists some of their fields, so that Python code can read them. */
static bool has_member(const struct python_layout *layout, const char *name, int offset) {
    const char *member = (const char *)object_word(variable("PyCode_Type"), layout->type_members);
    for (int i = 0; i < MAX_MEMBERS && member && object_word(member, 0); i++) {
        if (strcmp((const char *)object_word(member, 0), name) == 0)
            return object_word(member, layout->member_offset) == (uintptr_t)offset;
        member += layout->member_size;
    }
    return false;
}

static bool is_borne_out(const struct python_layout *layout) {
    return has_size(layout, "PyCode_Type", layout->code_size) &&
           has_size(layout, "PyFrame_Type", layout->frame_object_size) &&
           has_size(layout, "PyUnicode_Type", layout->text_object_size) &&
           has_size(layout, "PyBytes_Type", layout->bytes_data + 1) &&
           has_member(layout, layout->minor >= 11 ? "co_qualname" : "co_name", layout->code_name) &&
           has_member(layout, "co_filename", layout->code_file) &&
           has_member(layout, "co_firstlineno", layout->code_first_line) &&
           has_member(layout, "co_flags", layout->code_flags) &&
           has_member(layout, layout->minor >= 10 ? "co_linetable" : "co_lnotab",
                      layout->code_line_table);
}

static bool take_layout(const struct python_layout *layout) {
    const char *finalizing = layout->minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing";
    const Elf64_Phdr *text = loaded_object_segment(
        &home.object, loaded_object_function_address(&home.object, "Py_GetVersion"));
    interpreter = (struct python_interpreter){
        .layout = *layout,
        .layout_index = layout - PYTHON_LAYOUTS,
        .code_type = (uintptr_t)variable("PyCode_Type"),
        .text_start = home.object.bias + text->p_vaddr,
        .text_size = text->p_memsz,
        .own_thread_state =
            loaded_object_function_address(&home.object, "PyGILState_GetThisThreadState"),
        .is_finalizing = loaded_object_function_address(&home.object, finalizing)};
    return interpreter.own_thread_state && interpreter.is_finalizing && is_borne_out(layout);
}

/* Returns why it cannot be read, or NULL. */
static const char *choose_layout(struct python_version version) {
    const char *fault = "is a version that warpline does not know";
    for (size_t i = 0; i < COUNT_OF(PYTHON_LAYOUTS); i++) {
        if (version.major != 3 || version.minor != PYTHON_LAYOUTS[i].minor)
            continue;
        if (!version.is_final)
            return "is a pre-release";
        if (loaded_object_function_address(&home.object, "_Py_NegativeRefcount"))
            return "is a debug build";
        if (take_layout(&PYTHON_LAYOUTS[i]))
            return NULL;
        fault = "is not laid out as CPython's headers say";
    }
    return fault;
}

static void post_refusal(const char *name, const char *fault) {
    notes_post("python",
               "Python frames are missing: %s %s. They are read from ordinary releases of CPython "
               "3.%d to 3.%d.",
               name, fault, PYTHON_LAYOUTS[0].minor,
               PYTHON_LAYOUTS[COUNT_OF(PYTHON_LAYOUTS) - 1].minor);
}

static void judge(void *is_readable) {
    if (is_judged)
        return;
    home = (struct python_home){0};
    loaded_objects_visit(take_if_python, &home);
    if (home.has_pypy && !home.is_found)
        post_refusal("this Python", "is PyPy");
    if (!home.is_found)
        return;
    is_judged = true;
    struct python_version version = read_version();
    const char *fault = choose_layout(version);
    char name[64];
    snprintf(name, sizeof name, "this Python %ld.%ld", version.major, version.minor);
    if (fault)
        post_refusal(name, fault);
    *(bool *)is_readable = !fault;
}

static void pin(void *unused) {
    (void)unused;
    loader_pin(home.object.path);
}

/* Other threads call into it at any moment. It is kept as base/driver_libraries.c keeps the driver.
 */
static void keep_loaded(void) {
    extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *); // NOLINT: glibc's name
    if (*home.object.path)
        __cxa_thread_atexit_impl(pin, NULL, (void *)home.object.dynamic);
}

void python_interpreter_search(void) {
    static _Atomic uint64_t searched_loads;
    if (python_interpreter_found)
        return;
    uint64_t loads = loaded_objects_count().loads;
    if (loads == searched_loads)
        return;
    struct python_home candidate = {0};
    bool is_readable = false;
    if (loaded_objects_visit(take_if_python, &candidate) || candidate.has_pypy)
        loaded_objects_freeze(judge, &is_readable);
    if (is_readable) {
        keep_loaded();
        code_frees_start(&interpreter);
        python_interpreter_found = &interpreter;
    }
    searched_loads = loads;
}
