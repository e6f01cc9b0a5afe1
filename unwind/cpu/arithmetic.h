/* What the operations of instruction.h compute, given the values of their operands. */
#pragma once

#include "unwind/cpu/instruction.h"
#include "unwind/cpu/value.h"

/* Sets of FLAG_ bits. */
struct flags {
    uint8_t set, known;
};

struct operand_values {
    struct value a, b, c;
};

struct value condition_holds(struct flags flags, enum condition condition);
/* The result of an operation from OP_FORGET to OP_SELECT. */
struct value operation_result(const struct operation *operation, struct operand_values values,
                              struct flags flags);
/* The flags after an operation from OP_COMPARE to OP_FORGET_FLAGS. */
struct flags operation_flags(const struct operation *operation, struct operand_values values,
                             struct flags before);
