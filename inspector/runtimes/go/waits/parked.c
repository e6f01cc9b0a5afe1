/* Whether every goroutine is blocked, and nothing is left that could wake one. */
#include "inspector/runtimes/go/records/types.h"
#include "inspector/runtimes/go/waits/look.h"
#include "inspector/runtimes/go/waits/waits.h"

/* A P that is not idle may have just made a goroutine that our list lacks. */
static bool are_processors_idle(const struct go_look *look)
{
    int status = go_field_offset(look->program, "runtime.p", "status");

    list_each(processor, &look->program->processors)
        if (status < 0 || (uint32_t)go_read_word(look, *processor, status))
            return false;
    return true;
}

bool go_is_parked(struct process *process, uint64_t *signals_ret)
{
    struct go_look *look = go_look_of(process);
    bool any_waits = false;

    if (!look || !process->tasks.count || !look->timers_known || look->timers_may_wake ||
        look->timer_awaited || look->awaits_signal_channel || !are_processors_idle(look))
        return false;
    list_each(item, &process->parties) {
        const struct thread *party = *item;
        /* A thread that C has started can call into Go at any time. */
        if (!party->task && !party->helper)
            return false;
        if (!party->task)
            continue;

        const struct go_stack *stack = go_stack_of(look, party);
        /* It passes signals on to channels, on which nobody waits. */
        if (stack->awaits_signals && party->task->carrier && !party->snapshot->running)
            continue;
        if (party->task->carrier || party->task->facts.runnable)
            return false;
        if (party->helper && stack->wait == GO_WAITS_IN_RUNTIME)
            continue;
        if (stack->wait < GO_WAITS_FOR_MUTEX || !party->wait.resource)
            return false;
        /* A program that only runs `select {}` is meant to stay until it is killed. */
        any_waits |= !party->helper && (stack->wait != GO_WAITS_FOR_EVER || stack->in_test);
    }
    *signals_ret = 0;
    return any_waits;
}
