/* What a frame's machine code tells about it. None of this needs symbols. */
#pragma once

#include "inspector/model/scene.h"

/* Whether an instruction of the frame's function has `value` as an operand. */
bool frame_uses_constant(const struct thread *thread, size_t index, uint32_t value);
/* Whether the frame's function passes on a string literal that fits `patterns`, itself a literal.
 */
bool frame_mentions_text(const struct thread *thread, size_t index, const char *patterns);

struct load {
    uint64_t address;
    unsigned size;
    bool on_own_stack;
};

struct load_list LIST_OF(struct load);

/*
 * The variables that the thread would read, in order, if the call that this frame is in returned 0
 * now. A waiter that wakes reads its condition again, so these lead to what it waits for. The list
 * ends where its way is no longer certain, and lasts for the look.
 */
struct load_list loads_after_waking(struct thread *thread, size_t index);
/* The first of those that is not on its own stack; or zeros. */
struct load first_shared_load(const struct load_list *loads);
