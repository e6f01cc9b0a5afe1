/* An interpreter's or a virtual machine's frames. explain/ splices them into the native stack. */
#pragma once

#include "inspector/model/stack.h"

struct managed_frame {
    const char *language; /* a literal: "python", "go" or "java" */
    const char *function, *file;
    int line;
    bool library; /* not the user's own code */
    /*
     * It goes in front of the native frame with this index, which must not fall from one managed
     * frame to the next. An index past the native stack's end puts it last.
     */
    size_t native;
    size_t replaces; /* how many native frames, from `native` outwards, are left out for it */
};

struct managed_frames LIST_OF(struct managed_frame);

/* Parties with equal frames share one. */
struct managed_stack {
    struct managed_frames frames; /* innermost first; never empty */
    uint64_t hash;
};

/* The table's own copy of the frames and their strings; or null if there are no frames. */
const struct managed_stack *stack_table_add_managed(struct stack_table *table,
                                                    const struct managed_frames *frames);
