/* The variables of one frame, and where they are. */
#pragma once

#include "unwind/dwarf/debug_info.h"
#include "unwind/dwarf/expression.h"
#include "unwind/stack/unwind.h"

struct frame_scope {
    struct space *space;
    const struct frames *frames;
    size_t index;
    struct module *module;
    uint64_t address; /* of the frame's code, in the file */
    struct scopes scopes;
    struct expression_context context;
    int callers_asked; /* how many frames have deferred to their caller to get here */
};

/* False if no DWARF describes the frame's function. The result must not be moved. */
bool frame_scope_init(struct frame_scope *scope, struct space *space, const struct memory *memory,
                      const struct frames *frames, size_t index);

struct place frame_scope_locate(const struct frame_scope *scope, Dwarf_Die *variable);
