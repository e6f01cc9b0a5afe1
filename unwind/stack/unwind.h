/* From one thread's registers to its physical frames. */
#pragma once

#include "unwind/elf/space.h"

struct frame {
    struct registers registers; /* past frame 0, only those that calls preserve are known */
    uint64_t cfa;               /* the caller's stack pointer, or 0 if unknown */
    const char *found_by;       /* a literal that names the stepper; "registers" for frame 0 */
    bool exact_pc;              /* frame 0, or interrupted by a signal: pc is no return address */
    bool signal_return;         /* the kernel's frame between a handler and what it interrupted */
    bool guessed;               /* it, or a frame further in, was found without an unwind rule */
};

/* A zeroed one is ready, and can be used again for thread after thread. */
struct frames {
    struct frame *items; /* innermost first */
    size_t count, capacity;
    bool complete; /* the last frame is the outermost */
    char end[128]; /* "complete", or why the stack stops short */
};

void frames_deinit(struct frames *frames);

/* Reads the stack from `memory`. Of the registers, only pc and the stack pointer must be known. */
void unwind_thread(struct space *space, const struct memory *memory,
                   const struct registers *registers, struct frames *ret);

/* An address inside the instruction that the frame is executing: use it for every look-up. */
static inline uint64_t frame_code_address(const struct frame *frame)
{
    return frame->registers.pc - !(frame->exact_pc || frame->signal_return);
}
