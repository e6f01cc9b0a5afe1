/* What the shape of a native stack suggests. It goes by symbols: debug information is too slow. */
#pragma once

#include "inspector/model/scene.h"

/* It has an interpreter or a virtual machine, whose native frames say nothing of its program. */
bool runs_managed_code(const struct process *process);

/* Whether the frame is neither libc's nor a standard library's. */
bool is_own_frame(const struct thread *party, size_t index);
/* Whether it waits in the function that it was started with, library frames aside. */
bool waits_at_top_level(const struct thread *party);

/* Whether the frame has called the next one in through a pointer. */
bool calls_through_pointer(const struct thread *party, size_t index);
/* That is how a pool or an event loop runs a job, but also how a class of threads starts one. */
bool is_beneath_pointer_call(const struct thread *party);

/* Indexes into two stacks of the outermost frames that differ. */
struct parting {
    size_t own, other;
};

/* True if the two have come the same way to one function, and have made different calls from it. */
bool find_parting(const struct thread *party, const struct thread *peer, struct parting *ret);
