/* The calls in a function whose callee is a variable and its attributes: `self.lock.release()`. */
#pragma once

#include "inspector/runtimes/python/bytecode/bytecode.h"

struct python_call {
    int first, last;  /* the instructions that load the callee: a variable, and then attributes */
    int at;           /* the call; or, if its arguments are not plain, an instruction among those */
    const char *name; /* the callee's last word: "release" */
    bool has_arguments;
    int next; /* the instruction that takes its result, or NO_INSTRUCTION if that is unknown */
};

/* In the order of their `first`. */
struct python_calls LIST_OF(struct python_call);

/* Those whose name fits `names`, which must be a literal. None if the code cannot be decoded. */
const struct python_calls *python_calls_named(struct python *python,
                                              struct python_bytecode *bytecode, const char *names);

/* What a function's variables are. */
struct python_scope {
    const struct python_frame *frame; /* null if it has not been called */
    uint64_t self, function;          /* for one that has not */
};

struct python_callee {
    uint64_t receiver; /* what precedes the last dot, or 0 */
    uint64_t function; /* 0 if it is unknown, or is a method written in C of the receiver's type */
};

/* Takes a bound method apart. `receiver` is what the callable is an attribute of, or 0. */
struct python_callee python_callee(struct python *python, uint64_t receiver, uint64_t callable);
/* Null unless it is a function written in Python. */
const struct python_code *python_function_code(struct python *python, uint64_t function);
/* The values of its free variables. */
struct python_objects python_function_closure(struct python *python, uint64_t function);

/* What the call would call, with the values that the variables have now. */
struct python_callee python_evaluate_callee(struct python *python,
                                            const struct python_bytecode *bytecode,
                                            const struct python_call *call,
                                            const struct python_scope *scope);
