#include "inspector/explain/loops.h"

#include "unwind/variables/variables.h"

/* Where a turn tests several words, nothing says which one it waits for. */
static const char *describe_watch(const struct thread *thread, struct arena *arena)
{
    const struct endless_loop *turn = &thread->progress.loop.turn;
    const char *word = turn->polled_words == 1
                           ? name_global_object(thread->process->space, turn->polled_word, arena)
                           : NULL;

    if (turn->asks_for_file)
        return ", checking on a file";
    return word ? arena_printf(arena, ", watching %s", word) : "";
}

const char *summarise_loop(const struct suspicion *lead, const char *name, struct arena *arena)
{
    const struct thread *thread = lead->culprits.items[0];
    const struct resource *tried = thread->wait.polling ? thread->wait.resource : NULL;

    switch (lead->lead) {
    case LEAD_EMPTY_READS:
        return arena_printf(arena, "%s burns CPU on reads that give no data", name);
    case LEAD_BUSY_LOOP:
        return arena_printf(arena, "%s burns CPU in a loop that changes nothing%s", name,
                            describe_watch(thread, arena));
    case LEAD_POLLING_LOOP:
        return arena_printf(arena, "%s sleeps and polls%s, while no other thread works", name,
                            describe_watch(thread, arena));
    case LEAD_TRYLOCK_LOOP:
        return arena_printf(arena, "%s keeps trying to lock %s, which is not being released", name,
                            tried ? tried->description : "a mutex");
    default:
        return NULL;
    }
}

const char *hint_for_loop(const struct suspicion *lead)
{
    switch (lead->lead) {
    case LEAD_EMPTY_READS:
        return "look for a loop that takes end of file, or an error, to mean \"try again\"";
    case LEAD_BUSY_LOOP:
        return "each turn ends as it began, so only another thread or a signal could end the loop";
    case LEAD_POLLING_LOOP:
        return "an idle program can look like this; if this is none, find who should end the loop";
    case LEAD_TRYLOCK_LOOP:
        return "a loop on trylock waits just as a lock does, unless it lets go of its own locks";
    case LEAD_TICKING_STALL:
        return "a timer keeps waking one of them, to no effect; if that goes on, this is a stall";
    default:
        return NULL;
    }
}
