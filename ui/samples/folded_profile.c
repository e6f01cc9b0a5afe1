#include "ui/formats/folded.h"

#include "ui/samples/samples.h"

void samples_write_folded(FILE *out, const struct profile *profile)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct report_stack stack = { .end = "complete" };
    struct map counts = { 0 };
    struct LIST_OF(const struct profile_node *) leaves = { 0 };

    /* The format has no lines, so stacks that differ only in those are one. */
    list_each(leaf, &profile->nodes) {
        if (!(*leaf)->self.all)
            continue;
        uint64_t *count = map_get(&counts, (*leaf)->path);
        if (!count) {
            map_put(&arena, &counts, (*leaf)->path, count = arena_new(&arena, uint64_t));
            list_add(&arena, &leaves, *leaf);
        }
        *count += (*leaf)->self.all;
    }
    list_each(leaf, &leaves) {
        const struct profile_node *node = *leaf;
        for (stack.frames.count = 0; node->caller; node = node->caller)
            list_add(&arena, &stack.frames, node->frame);
        folded_write_line(out, node->frame.function, &stack,
                          *(uint64_t *)map_get(&counts, (*leaf)->path));
    }
}
