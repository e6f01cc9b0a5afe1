/* Java methods, and the frames in which a thread runs them. */
#pragma once

#include "inspector/runtimes/jvm/vm.h"

/* methods.c */

struct java_method {
    uint64_t class, body; /* its InstanceKlass and ConstMethod */
    uint64_t code;
    uint32_t code_size;
    const char *name; /* "com.example.Bank.transfer" */
    const char *file; /* "com/example/Bank.java", or null */
    bool is_native, is_synchronized, library;
    bool hidden; /* made by the VM to call a lambda or a method handle */
};

/* Null if there is no Method at that address. It lasts for the look. */
const struct java_method *jvm_method(const struct vm *vm, uint64_t address);
/* The line of a bytecode index, or 0. */
int jvm_line(const struct vm *vm, const struct java_method *method, uint32_t index);
/* For an interpreted frame that waits to enter a monitor: the index of its `synchronized`. */
uint32_t jvm_entering_index(const struct vm *vm, const struct java_method *method, uint32_t index);
/* The line that took the n-th outermost of the monitors that are held at `index`, or 0. */
int jvm_monitor_line(const struct vm *vm, const struct java_method *method, uint32_t index,
                     size_t n);

/* compiled.c */

/* One of the methods that a compiled frame is in. */
struct java_scope {
    const struct java_method *method;
    uint32_t index;    /* of its bytecode */
    uint64_t monitors; /* where they are described, or 0 */
};

/* A return address in the code cache. */
struct compiled_place {
    uint64_t blob, frame_size;
    bool is_method;                           /* and not a stub */
    struct LIST_OF(struct java_scope) scopes; /* innermost first */
};

/* For the frame at `sp` that returns to `pc`. Null if no blob has `pc`. */
const struct compiled_place *jvm_compiled_place(const struct vm *vm, uint64_t pc, uint64_t sp);

/* frames.c */

struct java_frame {
    struct java_scope scope;
    uint64_t blob; /* 0 if it is interpreted */
    uint64_t sp, fp;
    unsigned calls_in; /* how many calls from native code into Java lie further in */
};

struct java_frames LIST_OF(struct java_frame);

/* Innermost first, without hidden ones. A thread that is running Java code has none. */
struct java_frames jvm_walk(const struct vm *vm, const struct java_thread *thread,
                            struct arena *arena);
/* As the `managed_frames` hook. */
void jvm_managed_frames(const struct vm *vm, const struct java_thread *thread,
                        struct arena *scratch, struct managed_frames *ret);

enum { MOST_FRAME_MONITORS = 16 };

/* The objects that a frame has locked or is locking, outermost first; 0 for one that is unknown. */
struct frame_monitors {
    uint64_t objects[MOST_FRAME_MONITORS];
    size_t count;
};

struct frame_monitors jvm_frame_monitors(const struct vm *vm, const struct java_frame *frame);
/* In compiled.c. `fp_number` is what the VM's compilers call the frame pointer. */
struct frame_monitors jvm_compiled_monitors(const struct vm *vm, const struct java_frame *frame,
                                            unsigned fp_number);
