/* What each opcode of each version means to us. */
#pragma once

#include <stdint.h>

enum python_operation {
    PY_OTHER,
    PY_HIDDEN,  /* a tracer or the JIT has replaced it, so not even its length is known */
    PY_NOTHING, /* it changes no value that we follow */
    PY_EXTEND,  /* the upper bits of the next one's argument */
    PY_LOAD_LOCAL,
    PY_STORE_LOCAL,
    /* Two of the above, with four bits of the argument each. */
    PY_LOAD_LOAD,
    PY_STORE_LOAD,
    PY_STORE_STORE,
    PY_LOAD_CELL,
    PY_LOAD_GLOBAL,
    PY_LOAD_NAME,
    PY_LOAD_ATTRIBUTE,
    PY_LOAD_METHOD,
    PY_LOAD_CONSTANT,
    PY_CALL,
    PY_CALL_NAMED,    /* a tuple of the keywords follows its arguments */
    PY_CALL_UNPACKED, /* f(*arguments, **keywords) */
    PY_IF_TRUE,
    PY_IF_FALSE,
    PY_JUMP,
    PY_RETURN,
    PY_RAISE,
    /* Up to 3.10, these bracket a `try` or `with` body. The jump leads to its handler. */
    PY_OPEN_BLOCK,
    PY_CLOSE_BLOCK,
    PY_WITH_HANDLER, /* it calls __exit__ with an exception */
};

enum python_jump { JUMPS_NOT, JUMPS_FORWARD, JUMPS_BACKWARD, JUMPS_ABSOLUTE };

struct python_opcode {
    uint8_t operation;
    uint8_t caches; /* how many two-byte units follow it */
    uint8_t jump;
};

struct python_opcodes {
    unsigned minor;
    struct python_opcode of[256];
};

/* The last has `minor` 0. */
extern const struct python_opcodes python_opcode_tables[];
