/* The wording of starved pools and of cycles through wakers. */
#include "inspector/explain/wakers.h"

static const char *summarise_pool(const struct suspicion *pool, party_namer *who,
                                  struct arena *arena)
{
    const struct thread *first = pool->culprits.items[0];
    const char *shape =
        pool->culprits.count == 1
            ? arena_printf(arena, "%s waits for a task in its own queue", who(first, arena))
            : arena_printf(arena,
                           "a pool is starved: its %zu workers all wait, for tasks that are queued "
                           "behind them",
                           pool->culprits.count);

    return pool->lead ? arena_printf(arena, "%s, unless another thread ends the wait", shape)
                      : shape;
}

const char *summarise_wakers(const struct suspicion *finding, party_namer *who, struct arena *arena)
{
    const struct thread *first = finding->culprits.items[0];
    const struct resource *awaited = first->wait.resource;

    if (finding->is_starved_pool)
        return summarise_pool(finding, who, arena);

    /* A cycle has a second party, since nobody counts as the waker of its own wait. */
    const struct thread *waker = finding->culprits.items[finding->culprits.count - 1];
    list_each(holder, &awaited->analysis.wakers) {
        const struct thread *party = holder_party(first->process->scene, holder);
        list_each(member, &finding->culprits)
            if (*member == party && party->wait.resource != awaited)
                waker = party;
    }
    return arena_printf(arena, "%s waits for %s; %s would wake it, but waits for %s",
                        who(first, arena), awaited->description, who(waker, arena),
                        waker->wait.resource->description);
}

const char *hint_for_wakers(const struct suspicion *finding)
{
    if (finding->is_starved_pool)
        return "a task must not wait for another task of its own pool: run that one in place, or "
               "give it to a second pool";
    list_each(party, &finding->culprits) {
        enum wait_kind kind = (*party)->wait.resource->kind;
        if (wait_traits[kind].awaits_exit)
            return "wake a thread before joining it, not after";
        if (wait_kind_is_lock(kind))
            return "do not wait for a thread while holding a lock that it needs";
    }
    return "each side wakes the other only after its own wait has ended";
}
