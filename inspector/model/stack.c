#include "inspector/model/stack.h"

#include "base/strings.h"
#include "unwind/symbols/symbols.h"

void stack_table_deinit(struct stack_table *table)
{
    arena_deinit(&table->arena);
    *table = (struct stack_table){ 0 };
}

const struct stack *stack_table_add(struct stack_table *table, const struct frames *frames)
{
    uint64_t hash = hash_string(frames->count, frames->end);

    for (size_t i = 0; i < frames->count; i++)
        hash = hash_word(hash + frames->items[i].guessed, frames->items[i].registers.pc);

    struct stack *stack = map_get(&table->by_hash, hash);
    if (stack)
        return stack;
    stack = arena_new(&table->arena, struct stack);
    *stack = (struct stack){ arena_array(&table->arena, frames->count, struct stack_frame),
                             frames->count, arena_strdup(&table->arena, frames->end), hash,
                             frames->count && frames->complete };
    for (size_t i = 0; i < frames->count; i++) {
        const struct frame *frame = &frames->items[i];
        stack->frames[i] = (struct stack_frame){ .pc = frame->registers.pc,
                                                 .code = frame_code_address(frame),
                                                 .found_by = frame->found_by,
                                                 .signal_return = frame->signal_return,
                                                 .guessed = frame->guessed };
    }
    map_put(&table->arena, &table->by_hash, hash, stack);
    return stack;
}

const char *stack_function(struct space *space, const struct stack *stack, size_t index)
{
    struct symbol symbol;

    if (index >= stack->count)
        return NULL;
    struct stack_frame *entry = &stack->frames[index];
    if (!entry->function_sought && space_symbol_at(space, entry->code, &symbol))
        entry->function = symbol.name;
    entry->function_sought = true;
    return entry->function;
}

struct module *stack_module(struct space *space, const struct stack *stack, size_t index)
{
    return index < stack->count ? space_module_at(space, stack->frames[index].code) : NULL;
}

int stack_find(struct stack_table *table, struct space *space, const struct stack *stack,
               size_t from, size_t to, const char *patterns)
{
    uint64_t question = hash_word(hash_word(stack->hash + from, to), (uintptr_t)patterns);
    const int *known = map_get(&table->answers, question);
    int answer = NO_FRAME;

    if (known)
        return *known;
    for (size_t i = from; i < to && i < stack->count && answer == NO_FRAME; i++)
        if ((i == from || stack->frames[i].code != stack->frames[i - 1].code) &&
            string_matches(stack_function(space, stack, i), patterns))
            answer = (int)i;
    map_put(&table->arena, &table->answers, question,
            arena_copy(&table->arena, &answer, sizeof answer));
    return answer;
}

int stack_signal_frame(const struct stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].signal_return)
            return (int)i;
    return NO_FRAME;
}
