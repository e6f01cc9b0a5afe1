/* The `with` and `async with` statements that a frame is inside. This works in traced code too. */
#pragma once

#include "inspector/runtimes/python/objects/frames.h"

struct python_with {
    uint64_t manager; /* the object whose __exit__ or __aexit__ will be called */
    int line;         /* of the statement */
    size_t body;      /* the byte offset at which its body starts */
};
struct python_withs LIST_OF(struct python_with);

/* Innermost first. A block whose __enter__ has not returned yet is not among them. */
struct python_withs python_with_blocks(struct python *python, const struct python_frame *frame);
/* Whether the frame is calling the __enter__ of a `with` statement. */
bool python_is_entering_with(struct python *python, const struct python_frame *frame);
