/* What Go's machine code does to locks, WaitGroups, Conds and channels. */
#pragma once

#include "inspector/holders/code/explorer.h"

enum go_operation {
    GO_NO_OPERATION,
    GO_LOCK, /* of a Mutex, or of an RWMutex for writing */
    GO_READ_LOCK,
    GO_UNLOCK,
    GO_READ_UNLOCK,
    GO_DONE, /* or an Add, which may be of a negative number */
    GO_SIGNAL,
    GO_SEND,
    GO_CLOSE,
    GO_RECEIVE,
    GO_SELECT,
    GO_UNKNOWN_CALL, /* through a pointer; only in masks */
};

#define GO_BIT(operation) (1U << (operation))

enum {
    GO_ACQUIRES = GO_BIT(GO_LOCK) | GO_BIT(GO_READ_LOCK),
    GO_RELEASES = GO_BIT(GO_UNLOCK) | GO_BIT(GO_READ_UNLOCK),
};

struct go_event {
    enum go_operation operation;
    struct value object;
};

static inline bool go_is_reading(enum go_operation operation)
{
    return operation == GO_READ_LOCK || operation == GO_READ_UNLOCK;
}

/* The operation, inlined by the compiler, that the code at this address is a part of. */
enum go_operation go_operation_around(struct process *process, uint64_t code);
/* For on_step: the inlined operation that has just been done, if any. */
struct go_event go_step_event(struct process *process, const struct path *path,
                              const struct instruction *instruction, const struct step *step);
/* For on_call: the operation that the callee is, if any. */
struct go_event go_call_event(struct process *process, const struct path *path,
                              const struct call *call);

/* A mask of what the function at that address does, with what its small callees leave undone. */
unsigned go_function_operations(struct process *process, uint64_t code);
/* The same as its caller sees it: without the locks that it both takes and releases. */
unsigned go_callee_operations(struct process *process, uint64_t code);

/* Whether the function grows the stack or panics, so that a walk has no need to go on. */
bool go_call_ends_path(const struct call *call);
/* Whether it is one of the compiler's helpers that leave the registers as they were. */
bool go_call_keeps_registers(const struct call *call);

/* Go has a calling convention of its own. Arguments count from 0, up to GO_ARGUMENT_COUNT. */
enum { GO_ARGUMENT_COUNT = 9 };
unsigned go_argument_register(const struct arch *arch, size_t index);
unsigned go_closure_register(const struct arch *arch);
/* Where a function keeps its first argument while it calls others. */
uint64_t go_first_argument_slot(const struct arch *arch, const struct frame *frame);
/* After a call: forgets the registers that a C function would have preserved. */
void go_forget_saved_registers(const struct arch *arch, struct emulator *emulator);
