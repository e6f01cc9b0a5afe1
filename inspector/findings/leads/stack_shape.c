#include "inspector/findings/leads/stack_shape.h"

#include <sys/param.h>

#include "base/strings.h"
#include "inspector/model/thread_stack.h"
#include "inspector/runtimes/libc/libc.h"
#include "unwind/symbols/symbols.h"

bool runs_managed_code(const struct process *process)
{
    list_each(instance, &process->runtimes.found)
        if (!instance->runtime->always_listed)
            return true;
    return false;
}

bool is_own_frame(const struct thread *party, size_t index)
{
    struct module *module = thread_module(party, index);

    if (module && process_libc_kind(party->process) != LIBC_STATIC &&
        module_is_libc(party->process, module))
        return false;
    return !(module &&
             string_matches(module_soname(module), "libstdc++.so* libc++.so* libstd-*")) &&
           !string_matches(thread_function(party, index),
                           "__* _start pthread_* sem_* start_thread *clone* syscall std::* core::* "
                           "<std::* <core::* <alloc::* *std::__atomic_wait* *std::thread::*");
}

bool waits_at_top_level(const struct thread *party)
{
    size_t own = 0;

    /* In a stripped program, the outermost frame of the main thread is a nameless _start. */
    for (size_t i = 0; i + 1 < MIN(party->stack->count, SITUATION_DEPTH) && own < 2; i++)
        own += is_own_frame(party, i);
    return own < 2;
}

/* A call through the global offset table, as Rust makes them on x86_64, has a fixed target. */
static bool calls_through_table(struct process *process, uint64_t return_address)
{
    enum { LENGTH = 6 };
    const struct instruction *call = code_reader_get(&process->code, return_address - LENGTH);

    return call && call->length == LENGTH && call->count > 1 &&
           call->operations[0].kind == OP_LOAD && call->operations[0].a.slot == REGISTER_NONE &&
           call->operations[call->count - 1].kind == OP_CALL;
}

bool calls_through_pointer(const struct thread *party, size_t index)
{
    struct process *process = party->process;
    uint64_t pc = party->stack->frames[index].pc, target;

    return index && process->arch->follows_call(&process->memory, pc, &target) && !target &&
           !calls_through_table(process, pc);
}

bool is_beneath_pointer_call(const struct thread *party)
{
    for (size_t i = 1; i + 1 < MIN(party->stack->count, SITUATION_DEPTH); i++)
        if (is_own_frame(party, i) && calls_through_pointer(party, i))
            return true;
    return false;
}

static uint64_t function_start(const struct thread *party, size_t index)
{
    uint64_t start, end;

    return space_function_bounds(party->process->space, party->stack->frames[index].code, &start,
                                 &end)
               ? start
               : 0;
}

bool find_parting(const struct thread *party, const struct thread *peer, struct parting *ret)
{
    size_t own = party->stack->count, other = peer->stack->count;

    while (own && other && party->stack->frames[own - 1].pc == peer->stack->frames[other - 1].pc) {
        own--;
        other--;
    }
    if (!own || !other)
        return false;
    *ret = (struct parting){ own - 1, other - 1 };
    uint64_t function = function_start(party, ret->own);
    return function && function == function_start(peer, ret->other) &&
           is_own_frame(party, ret->own);
}
