#include "inspector/holders/mentions.h"

#include "inspector/holders/claim.h"

/* 2 KiB from the stack pointer: the innermost frames, where the holder's registers were saved. */
enum { STACK_WORDS = 256 };

static void add_mention(struct arena *arena, struct map *map, uint64_t key, struct thread *thread)
{
    struct thread_list *list = map_get(map, key);

    if (list && (!list->count || list->items[list->count - 1] != thread))
        list_add(arena, list, thread);
}

static void note_word(struct mentions *mentions, struct thread *thread, uint64_t word)
{
    struct arena *arena = &thread->process->scene->arena;

    add_mention(arena, &mentions->by_block, word / LOCK_OFFSET_LIMIT, thread);
    add_mention(arena, &mentions->by_address, word, thread);
}

static void note_mentions(struct mentions *mentions, struct thread *thread)
{
    struct process *process = thread->process;
    const struct registers *registers = &thread->snapshot->registers;
    uint64_t sp = registers->value[process->arch->stack_pointer], word;

    struct memory memory = thread_memory(thread);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (register_known(registers, number) && (process->arch->callee_saved >> number & 1))
            note_word(mentions, thread, registers->value[number]);
    for (size_t i = 0; i < STACK_WORDS && memory_read_u64(&memory, sp + 8 * i, &word); i++)
        note_word(mentions, thread, word);
}

static void watch_for(struct arena *arena, struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        map_put(arena, map, key, arena_new(arena, struct thread_list));
}

struct mentions find_mentions(struct process *process)
{
    struct arena *arena = &process->scene->arena;
    struct mentions mentions = { 0 };
    struct map stacks = { 0 };

    list_each(item, &process->scene->resources) {
        const struct ownerless_lock *lock = (*item)->ownerless;
        if (!lock || (*item)->process != process)
            continue;
        watch_for(arena, &mentions.by_address, lock->target.object);
        watch_for(arena, &mentions.by_block, lock->target.word / LOCK_OFFSET_LIMIT);
        watch_for(arena, &mentions.by_block, lock->target.word / LOCK_OFFSET_LIMIT - 1);
    }
    list_each(item, &process->threads) {
        struct thread *thread = *item;
        uint64_t key = hash_word(thread->stack->hash, !thread->wait.resource);
        if (!thread->stack->count)
            continue;
        note_mentions(&mentions, thread);
        if (process->threads.count <= FEW_THREADS || !map_get(&stacks, key))
            list_add(arena, &mentions.representatives, thread);
        map_put(arena, &stacks, key, thread);
    }
    return mentions;
}
