/* A stack without its registers. Threads with equal stacks share one, and the answers about it. */
#pragma once

#include "base/map.h"
#include "unwind/stack/unwind.h"

struct stack_frame {
    uint64_t pc;
    uint64_t code; /* the address to look up */
    const char *found_by;
    bool signal_return, guessed;
    bool function_sought; /* see stack_function */
    const char *function;
};

struct stack {
    struct stack_frame *frames; /* innermost first */
    size_t count;
    const char *end; /* empty if there are no frames */
    uint64_t hash;
    bool complete; /* the last frame is the outermost */
};

/* A zeroed one is ready. */
struct stack_table {
    struct arena arena;
    struct map by_hash, managed_by_hash, answers;
};

void stack_table_deinit(struct stack_table *table);
const struct stack *stack_table_add(struct stack_table *table, const struct frames *frames);

/* The name of the function at one frame, from symbol tables alone; or null. */
const char *stack_function(struct space *space, const struct stack *stack, size_t index);
/* Null past the end of the stack too. */
struct module *stack_module(struct space *space, const struct stack *stack, size_t index);

enum { NO_FRAME = -1 };

/*
 * The innermost frame in [from, to) whose function fits `patterns` (see string_matches), or
 * NO_FRAME. The answer is remembered by the address of `patterns`, so give a literal.
 */
int stack_find(struct stack_table *table, struct space *space, const struct stack *stack,
               size_t from, size_t to, const char *patterns);

/* The innermost frame that is a signal frame, or NO_FRAME. */
int stack_signal_frame(const struct stack *stack);
