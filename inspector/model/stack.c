#include "inspector/model/stack.h"

#include "base/strings.h"
#include "unwind/symbols/symbols.h"

void chain_table_deinit(struct chain_table *table)
{
    arena_deinit(&table->arena);
    *table = (struct chain_table){ 0 };
}

const struct chain *chain_table_add(struct chain_table *table, const struct frames *frames)
{
    uint64_t hash = hash_string(frames->count, frames->end);

    for (size_t i = 0; i < frames->count; i++)
        hash = hash_word(hash + frames->items[i].guessed, frames->items[i].registers.pc);

    struct chain *chain = map_get(&table->by_hash, hash);
    if (chain)
        return chain;
    chain = arena_new(&table->arena, struct chain);
    *chain = (struct chain){ arena_array(&table->arena, frames->count, struct link), frames->count,
                             arena_strdup(&table->arena, frames->end), hash };
    for (size_t i = 0; i < frames->count; i++) {
        const struct frame *frame = &frames->items[i];
        chain->links[i] = (struct link){ .pc = frame->registers.pc,
                                         .code = frame_code_address(frame),
                                         .found_by = frame->found_by,
                                         .signal_return = frame->signal_return,
                                         .guessed = frame->guessed };
    }
    map_put(&table->arena, &table->by_hash, hash, chain);
    return chain;
}

const char *chain_function(struct space *space, const struct chain *chain, size_t index)
{
    struct symbol symbol;

    if (index >= chain->count)
        return NULL;
    struct link *link = &chain->links[index];
    if (!link->function_sought && space_symbol_at(space, link->code, &symbol))
        link->function = symbol.name;
    link->function_sought = true;
    return link->function;
}

struct module *chain_module(struct space *space, const struct chain *chain, size_t index)
{
    return index < chain->count ? space_module_at(space, chain->links[index].code) : NULL;
}

int chain_find(struct chain_table *table, struct space *space, const struct chain *chain,
               size_t from, size_t to, const char *patterns)
{
    uint64_t question = hash_word(hash_word(chain->hash + from, to), (uintptr_t)patterns);
    const int *known = map_get(&table->answers, question);
    int answer = NO_FRAME;

    if (known)
        return *known;
    for (size_t i = from; i < to && i < chain->count && answer == NO_FRAME; i++)
        if ((i == from || chain->links[i].code != chain->links[i - 1].code) &&
            string_matches(chain_function(space, chain, i), patterns))
            answer = (int)i;
    map_put(&table->arena, &table->answers, question,
            arena_copy(&table->arena, &answer, sizeof answer));
    return answer;
}

int chain_signal_frame(const struct chain *chain)
{
    for (size_t i = 0; i < chain->count; i++)
        if (chain->links[i].signal_return)
            return (int)i;
    return NO_FRAME;
}
