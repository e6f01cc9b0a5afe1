#include "inspector/runtimes/sanitizer/report_lock.h"

#include "inspector/runtimes/sanitizer/private.h"
#include "unwind/symbols/symbols.h"

uint64_t find_report_lock_by_name(struct process *process)
{
    static const char *const names[] = {
        "_ZN11__sanitizer21ScopedErrorReportLock17reporting_thread_E",
        "_ZN11__sanitizerL16reporting_threadE", /* GCC 11 */
    };
    struct symbol symbol;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (module_find_symbol(process_sanitizer(process)->module, names[i], &symbol))
            return symbol.address;
    return 0;
}

struct holder lost_reporter(void)
{
    return (struct holder){
        .evidence = "the runtime's report lock records a thread that this process does not have"
    };
}

/*
 * Looks for the report lock in a runtime without symbols: a word that holds the thread's pthread_t,
 * next to a spin lock that is locked.
 */
static bool is_recorded_somewhere(struct process *process, const struct thread *thread)
{
    /*
     * GCC 12's libtsan spans 49 MiB. A runtime that is linked in shares its module with the
     * program's arrays, which can be of any size, so the search needs a bound.
     */
    enum { PAGE_WORDS = 512, MOST_BYTES = 128 << 20 };
    uint64_t start, end, words[PAGE_WORDS];

    module_bounds(process_sanitizer(process)->module, &start, &end);
    for (uint64_t page = start; page < end && page - start < MOST_BYTES; page += sizeof words) {
        if (!memory_read(&process->snapshot->memory, page, words, sizeof words))
            continue;
        for (size_t i = 1; i + 1 < PAGE_WORDS; i++)
            if (words[i] > UINT32_MAX && (words[i - 1] == 1 || words[i + 1] == 1) &&
                thread_of_descriptor(process, words[i]) == thread)
                return true;
    }
    return false;
}

static bool is_forking(const struct thread *thread)
{
    /* fork calls the program's atfork handlers, which may be some calls deep when they wait. */
    enum { FORK_DEPTH = 16 };

    return thread_has_frame(thread, FORK_DEPTH, "fork __fork __libc_fork");
}

static const struct thread *find_forking_owner(struct process *process)
{
    list_each(thread, &process->threads)
        if (is_forking(*thread) && !(*thread)->snapshot->running && (*thread)->wait.resource &&
            (*thread)->wait.resource->kind != WAIT_SANITIZER)
            return is_recorded_somewhere(process, *thread) ? *thread : NULL;
    return NULL;
}

static void settle(struct resource *resource, struct holder holder)
{
    resource->analysis.candidates.count = 0;
    resource->analysis.holder_note = NULL;
    resource_add_holder(resource, holder);
}

static void consult(struct resource *resource, bool is_registry)
{
    struct process *process = resource->process;

    if (resource->analysis.holders.count || !resource->ownerless)
        return;
    uint64_t field = find_report_lock_by_name(process);
    uint64_t descriptor = field ? peek64(resource->waiters.items[0], field) : 0;
    const struct thread *owner =
        field ? thread_of_descriptor(process, descriptor) : find_forking_owner(process);

    if (descriptor && !owner && process->snapshot->forked_without_exec) {
        settle(resource, lost_reporter());
        resource->analysis.lost_in_fork = true;
    } else if (!owner || owner->wait.resource == resource) {
        return;
    } else if (is_forking(owner)) {
        settle(resource,
               inferred_holder(owner, "it is in fork, for which the runtime takes all its "
                                      "locks, and the report lock records it"));
    } else if (is_registry && owner->stack->count && !owner->stack->complete) {
        /* A whole stack with no pending unlock would mean that the registry is not held. */
        settle(resource, inferred_holder(owner, "the report lock records it, and a report is made "
                                                "with the registry locked"));
    } else if (!resource->analysis.candidates.count) {
        list_add(&process->scene->arena, &resource->analysis.candidates,
                 inferred_holder(owner, "it holds the runtime's report lock"));
    }
}

void consult_report_lock(struct resource *resource)
{
    consult(resource, false);
}

void consult_report_lock_for_registry(struct resource *resource)
{
    consult(resource, true);
}
