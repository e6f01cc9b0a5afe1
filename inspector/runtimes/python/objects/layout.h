/* Where one version of CPython keeps things. scripts/python-layouts names the member behind each.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From 3.13, _PyRuntime starts with some offsets. This says where one is, and which of ours. */
struct published_offset {
    uint16_t ours, theirs;
};

/* These are offsets in bytes. One that the version does not have is 0. */
struct python_layout {
    int minor;
    bool free_threaded;

    int object_size, object_type, object_length, managed_dict;
    int type_name, type_basic_size, type_flags, type_members, type_base, type_dict;
    int type_dict_offset, type_mro, type_shared_keys;
    int string_length, string_state, string_kind_bit, string_ascii_text, string_text;
    int bytes_data, int_digits, tuple_items, list_items, set_mask, set_table;
    int dict_keys, dict_values, keys_index_size, keys_kind, keys_count, keys_indices;
    int values_items, values_valid;
    int method_self, builtin_self, cell_contents, weak_referent;

    int code_name, code_qualified_name, code_file, code_first_line, code_line_table;
    int code_instructions, code_first_traceable, code_handlers, code_stack_size, code_constants;
    int code_names, code_local_names, code_cell_names, code_free_names;
    int code_copies, frame_copy; /* without the GIL, each thread specialises a copy of the code */

    int frame_previous, frame_code, frame_globals, frame_instruction, frame_slots, frame_top;
    int frame_state, frame_owner, frame_is_entry, frame_block_count, frame_blocks;
    int generator_frame, generator_state;
    int evaluator_frame, evaluator_previous; /* in the record that it keeps on the native stack */

    int thread_next, thread_interpreter, thread_frame, thread_evaluator, thread_pthread, thread_tid;
    int thread_tasks;
    int runtime_interpreters, interpreter_next, interpreter_threads, interpreter_modules;

    struct published_offset adopted[7];  /* the target's value replaces ours */
    struct published_offset compared[9]; /* the target's value must equal ours */
};

extern const struct python_layout python_layouts[];
extern const size_t python_layout_count;
