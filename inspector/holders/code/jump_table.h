/* Where a switch may go when its value is unknown. */
#pragma once

#include "inspector/model/thread_view.h"

/* What the latest instructions say of a table's size. It starts as zeros. */
struct table_bound {
    uint64_t compared_with; /* the constant of the latest comparison */
    uint64_t entries;       /* if the latest branch was a range check against it; or else 0 */
};

struct jump_targets LIST_OF(uint64_t);

/* Call it for each instruction that is run. */
void table_bound_update(struct table_bound *bound, const struct instruction *instruction);

/*
 * `block` is the state before the straight code that ends in a jump to an unknown place, in the
 * function from `start` to `end`. Empty if that jump goes through no table. Lives in `arena`.
 */
struct jump_targets find_jump_targets(const struct thread_view *view, struct arena *arena,
                                      const struct emulator *block, const struct table_bound *bound,
                                      uint64_t start, uint64_t end);
