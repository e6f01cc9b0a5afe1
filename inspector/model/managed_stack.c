#include "inspector/model/managed_stack.h"

static uint64_t hash_frames(const struct managed_frames *frames)
{
    uint64_t hash = hash_string(0, "managed");

    list_each(frame, frames) {
        const uint64_t numbers[] = { frame->line, frame->library, frame->native, frame->replaces };
        hash = hash_bytes(hash, numbers, sizeof numbers);
        hash = hash_string(hash_string(hash, frame->function), frame->file);
        hash = hash_string(hash, frame->language);
    }
    return hash;
}

const struct managed_stack *stack_table_add_managed(struct stack_table *table,
                                                    const struct managed_frames *frames)
{
    if (!frames->count)
        return NULL;

    uint64_t hash = hash_frames(frames);
    struct managed_stack *stack = map_get(&table->managed_by_hash, hash);
    if (stack)
        return stack;
    stack = arena_new(&table->arena, struct managed_stack);
    stack->hash = hash;
    list_each(frame, frames) {
        struct managed_frame *copy = list_add(&table->arena, &stack->frames, *frame);
        copy->function = arena_strdup(&table->arena, frame->function);
        copy->file = arena_strdup(&table->arena, frame->file);
    }
    map_put(&table->arena, &table->managed_by_hash, hash, stack);
    return stack;
}
