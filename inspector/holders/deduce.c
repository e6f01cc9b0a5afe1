#include "inspector/holders/deduce.h"

#include "inspector/holders/claim.h"
#include "inspector/model/resource.h"
#include "inspector/model/thread_stack.h"
#include "unwind/symbols/symbols.h"

/* A signal handler waits for its own thread if it interrupted a function that holds the lock. */
static bool blame_interrupted_code(struct resource *resource)
{
    /* The signal may have come in a helper, some calls below the function that took the lock. */
    enum { INTERRUPTED_FRAMES = 12 };
    struct process *process = resource->process;
    struct holder_list found = { 0 };

    list_each(item, &resource->waiters) {
        struct thread *thread = *item;
        int signal = stack_signal_frame(thread->stack);
        int inside = signal == NO_FRAME || !resource->ownerless->subsystem
                         ? NO_FRAME
                         : stack_find(&process->stacks, process->space, thread->stack, signal,
                                      signal + INTERRUPTED_FRAMES, resource->ownerless->subsystem);
        if (inside != NO_FRAME)
            list_add(&process->scene->arena, &found,
                     inferred_holder(thread, arena_printf(&process->scene->arena,
                                                          "the signal interrupted it in %s",
                                                          thread_function(thread, inside))));
    }
    if (found.count == 1)
        resource->analysis.holders = found;
    return found.count == 1;
}

static bool never_had_threads(struct process *process)
{
    struct symbol flag;
    uint64_t value;

    return process->runtimes.libc_module &&
           module_find_export(process->runtimes.libc_module, "__libc_single_threaded", &flag) &&
           memory_read_sized(&process->memory, flag.address, 1, &value) && value;
}

/* A private lock that all of a process's threads wait for can be released by nobody. */
static bool blame_by_elimination(struct resource *resource)
{
    struct process *process = resource->process;

    if (resource->ownerless->shared || resource->waiters.count != process->threads.count)
        return false;
    if (never_had_threads(process))
        resource_add_holder(resource, inferred_holder(resource->waiters.items[0],
                                                      "the process has never had another thread"));
    else if (process->snapshot->forked_without_exec && process->threads.count == 1)
        resource_add_holder(
            resource, (struct holder){ .evidence = "it was locked when the process forked, and "
                                                   "only the forking thread lives on in a child" });
    resource->analysis.lost_in_fork =
        resource->analysis.holders.count && !resource->analysis.holders.items[0].alive;
    return resource->analysis.holders.count > 0;
}

bool deduce_holder(struct resource *resource)
{
    return blame_interrupted_code(resource) || blame_by_elimination(resource);
}
