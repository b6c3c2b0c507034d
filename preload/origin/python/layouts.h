/* Where each supported build of CPython keeps what we read. scripts/python-layouts writes
 * layout_table.h from each version's headers. It is the same on x86-64 and aarch64.
 *
 * A number is an offset in bytes unless its comment says otherwise. NO_FIELD marks what a version
 * lacks. */
#pragma once

enum { NO_FIELD = -1 };

struct python_layout {
    int minor;       /* The N of 3.N. */
    int object_type; /* Larger in a free-threaded build. */

    int type_size, type_destructor, type_members;
    int member_size, member_offset; /* The size of a PyMemberDef, and a field of one. */

    int thread_id;
    int thread_frame;  /* Leads to the innermost frame, in 3.11 and 3.12 by way of a `_PyCFrame`. */
    int c_frame_frame; /* In that. */

    int frame_size; /* The bytes that hold these fields. */
    int frame_previous, frame_code;
    int frame_position; /* An index up to 3.10, and then a pointer. */
    int frame_owner, frame_bytecode_copy;
    int generator_owner, first_hidden_owner; /* Values of the owner. */

    int code_size; /* Without the bytecode, which from 3.11 follows. */
    int code_flags, code_first_line, code_first_traceable, code_version;
    int code_name; /* The qualified one, if there is one. */
    int code_file, code_line_table, code_bytecode_copies;
    int resumable_flags; /* The flags of generators and coroutines. */
    int copies_entries;

    int bytes_length, bytes_data;
    int text_length, text_state;
    int text_kind_shift, text_compact_bit, text_ascii_bit; /* Within the state. */
    int text_ascii_data, text_compact_data; /* The second is else where a pointer to it lies. */

    int frame_object_size, text_object_size; /* As their types state them, for checking. */
};
