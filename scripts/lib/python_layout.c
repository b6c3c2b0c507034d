/* Prints one entry of preload/origin/python/layout_table.h, for the Python whose headers it is
 * given. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#include <stddef.h>
#include <structmember.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#define VALUE(name, value) printf(" ." #name " = %d,", (int)(value))
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))
#define LACKS(name) printf(" ." #name " = NO_FIELD,")

#define STATE_WITH(member)                                                                         \
    ({                                                                                             \
        PyASCIIObject text;                                                                        \
        unsigned state;                                                                            \
        memset(&text, 0, sizeof text);                                                             \
        text.state.member = 1;                                                                     \
        memcpy(&state, &text.state, sizeof state);                                                 \
        state;                                                                                     \
    })

static void print_thread(void) {
    FIELD(thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION <= 10
    FIELD(thread_frame, PyThreadState, frame);
    LACKS(c_frame_frame);
#elif PY_MINOR_VERSION <= 12
    FIELD(thread_frame, PyThreadState, cframe);
    FIELD(c_frame_frame, _PyCFrame, current_frame);
#else
    FIELD(thread_frame, PyThreadState, current_frame);
    LACKS(c_frame_frame);
#endif
}

static void print_frame(void) {
#if PY_MINOR_VERSION <= 10
    FIELD(frame_size, PyFrameObject, f_lineno);
    FIELD(frame_previous, PyFrameObject, f_back);
    FIELD(frame_code, PyFrameObject, f_code);
    FIELD(frame_position, PyFrameObject, f_lasti);
    LACKS(frame_owner);
#else
    FIELD(frame_size, _PyInterpreterFrame, localsplus);
    FIELD(frame_previous, _PyInterpreterFrame, previous);
#if PY_MINOR_VERSION <= 12
    FIELD(frame_code, _PyInterpreterFrame, f_code);
    FIELD(frame_position, _PyInterpreterFrame, prev_instr);
#else
    FIELD(frame_code, _PyInterpreterFrame, f_executable);
    FIELD(frame_position, _PyInterpreterFrame, instr_ptr);
#endif
    FIELD(frame_owner, _PyInterpreterFrame, owner);
    VALUE(generator_owner, FRAME_OWNED_BY_GENERATOR);
    VALUE(first_hidden_owner, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
#if PY_MINOR_VERSION >= 14 && defined Py_GIL_DISABLED
    FIELD(frame_bytecode_copy, _PyInterpreterFrame, tlbc_index);
    FIELD(code_bytecode_copies, PyCodeObject, co_tlbc);
    FIELD(copies_entries, _PyCodeArray, entries);
#else
    LACKS(frame_bytecode_copy);
#endif
}

static void print_code(void) {
#if PY_MINOR_VERSION <= 10
    VALUE(code_size, sizeof(PyCodeObject));
    FIELD(code_name, PyCodeObject, co_name);
    LACKS(code_first_traceable);
#else
    FIELD(code_size, PyCodeObject, co_code_adaptive);
    FIELD(code_name, PyCodeObject, co_qualname);
    FIELD(code_first_traceable, PyCodeObject, _co_firsttraceable);
#endif
    FIELD(code_flags, PyCodeObject, co_flags);
    FIELD(code_first_line, PyCodeObject, co_firstlineno);
    FIELD(code_file, PyCodeObject, co_filename);
#if PY_MINOR_VERSION == 9
    FIELD(code_line_table, PyCodeObject, co_lnotab);
#else
    FIELD(code_line_table, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION >= 12
    FIELD(code_version, PyCodeObject, co_version);
#else
    LACKS(code_version);
#endif
    VALUE(resumable_flags, CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR);
}

int main(void) {
    printf("{");
    VALUE(minor, PY_MINOR_VERSION);
    FIELD(object_type, PyObject, ob_type);
    FIELD(type_size, PyTypeObject, tp_basicsize);
    FIELD(type_destructor, PyTypeObject, tp_dealloc);
    FIELD(type_members, PyTypeObject, tp_members);
    VALUE(member_size, sizeof(PyMemberDef));
    FIELD(member_offset, PyMemberDef, offset);
    print_thread();
    print_frame();
    print_code();
    FIELD(bytes_length, PyVarObject, ob_size);
    FIELD(bytes_data, PyBytesObject, ob_sval);
    FIELD(text_length, PyASCIIObject, length);
    FIELD(text_state, PyASCIIObject, state);
    VALUE(text_kind_shift, __builtin_ctz(STATE_WITH(kind)));
    VALUE(text_compact_bit, STATE_WITH(compact));
    VALUE(text_ascii_bit, STATE_WITH(ascii));
    VALUE(text_ascii_data, sizeof(PyASCIIObject));
    VALUE(text_compact_data, sizeof(PyCompactUnicodeObject));
#if PY_MINOR_VERSION <= 10
    VALUE(frame_object_size, sizeof(PyFrameObject));
#else
    VALUE(frame_object_size,
          offsetof(PyFrameObject, _f_frame_data) + offsetof(_PyInterpreterFrame, localsplus));
#endif
    VALUE(text_object_size, sizeof(PyUnicodeObject));
    puts("},");
    return 0;
}
