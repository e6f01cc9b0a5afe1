/* Condition variables, semaphores, barriers and pthread_once. None of them records a thread. */
#include "inspector/runtimes/libc/private.h"
#include "unwind/symbols/symbols.h"

struct barrier {
    uint32_t arrived, round, needed, shared;
};

/* Before glibc 2.25, a condition variable starts with a lock and its one futex word. */
enum { OLD_CONDVAR_WORD = 4, OLD_CONDVAR_WAITERS = 40 };
enum { ONCE_IN_PROGRESS = 1, ONCE_DONE = 2 };

static bool finishes_once(uint64_t before, uint64_t after)
{
    return (before & ONCE_IN_PROGRESS) && after == ONCE_DONE;
}

static const struct lock_protocol once = { .size = 4, .releases = finishes_once };

/*
 * The futex words moved in glibc 2.41, and in older releases that took the same fix. They follow
 * the count of waiters, which is the first thing that pthread_cond_signal reads.
 */
static unsigned find_condvar_words(struct process *process, struct module *libc)
{
    enum { USUAL = 40, CONDVAR_BYTES = 48, MOST_STEPS = 32, MARK = 0x1000 };
    struct step step = { .flow = FLOW_NEXT };
    struct symbol function;
    struct emulator emulator;

    if (!module_find_symbol(libc, "pthread_cond_signal", &function))
        return USUAL;
    emulator_init(&emulator, &(struct registers){ .pc = function.address });
    emulator_set(&emulator, process->arch->argument_registers[0], (struct value){ MARK, true });
    for (int i = 0; i < MOST_STEPS && step.flow == FLOW_NEXT; i++) {
        emulator_step(&emulator, &process->code, &process->memory, &process->scene->arena, &step);
        if (step.access.size == 4 && step.access.address - MARK < CONDVAR_BYTES)
            return step.access.address - MARK + 4;
    }
    return USUAL;
}

uint64_t glibc_condvar_address(const struct thread *thread, uint64_t word)
{
    struct libc_state *libc = libc_state(thread->process);

    if (!libc->condvar_words)
        libc->condvar_words = glibc_is_before_2_25(thread->process)
                                  ? OLD_CONDVAR_WORD
                                  : find_condvar_words(thread->process, thread_module(thread, 0));
    if (libc->condvar_words == OLD_CONDVAR_WORD)
        return word - OLD_CONDVAR_WORD;
    return word - word % 8 - libc->condvar_words;
}

static bool is_condvar(const struct thread *thread, const struct futex_wait *futex)
{
    enum { WAITERS_SHIFT = 3, MOST_WAITERS = 1 << 22 };
    /* In every layout since glibc 2.25, the count of waiters is just before the two futex words. */
    uint32_t references = peek32(thread, futex->address - futex->address % 8 - 4);

    if (thread_has_frame(thread, WAIT_DEPTH, "*pthread_cond_*wait* cnd_*wait"))
        return true;
    return !glibc_is_before_2_25(thread->process) && references >> WAITERS_SHIFT &&
           references >> WAITERS_SHIFT < MOST_WAITERS && (references & 1) == !futex->private &&
           futex->command == FUTEX_WAIT_BITSET;
}

static bool is_semaphore(const struct thread *thread, const struct futex_wait *futex)
{
    uint32_t waiters = peek32(thread, futex->address + 4);

    if (thread_has_frame(thread, WAIT_DEPTH, "*pthread_cond_*wait*"))
        return false;
    return thread_has_frame(thread, WAIT_DEPTH, "*sem_*wait*") ||
           (!futex->value && futex->address % 8 == 0 && waiters && waiters <= 1 << 22 &&
            peek32(thread, futex->address + 8) == (futex->private ? 0 : FUTEX_PRIVATE_FLAG));
}

static bool recognise_barrier(struct thread *thread, const struct futex_wait *futex)
{
    uint64_t address = futex->address - offsetof(struct barrier, round);
    struct barrier barrier;

    /* Before glibc 2.23 the futex word came first. A barrier is aligned to 8 bytes. */
    if (futex->address % 8 == 0 && thread_has_frame(thread, DEPTH_DIRECT, "*pthread_barrier_wait"))
        return wait_for_unheld(thread, WAIT_BARRIER, futex->address, "barrier");
    if (futex->command != FUTEX_WAIT || futex->timed ||
        !memory_read(&thread->process->memory, address, &barrier, sizeof barrier))
        return false;
    uint32_t arrived = barrier.arrived - barrier.round;
    bool consistent = barrier.round == futex->value && arrived && arrived < barrier.needed &&
                      barrier.round % barrier.needed == 0 &&
                      barrier.shared == (futex->private ? 0 : FUTEX_PRIVATE_FLAG);
    if (!thread_has_frame(thread, DEPTH_ONE_HELPER, "*pthread_barrier_wait") &&
        (!consistent || thread_function(thread, 0)))
        return false;

    struct resource *resource = wait_for_object(thread, WAIT_BARRIER, address, "barrier");
    if (resource && consistent)
        resource->detail = resource_printf(resource, "%u of %u arrived", arrived, barrier.needed);
    return true;
}

bool wait_for_once(struct thread *thread, uint64_t address)
{
    struct resource *resource =
        wait_for_object(thread, WAIT_ONCE, address, "once-only initialiser");

    if (resource)
        resource_set_ownerless(resource, address, &once)->waiter_keeps = true;
    return true;
}

static bool recognise_once(struct thread *thread, const struct futex_wait *futex)
{
    /* The upper bits count forks. */
    if (futex->command != FUTEX_WAIT || !futex->private || futex->timed ||
        (futex->value & 3) != ONCE_IN_PROGRESS ||
        (!thread_has_frame(thread, DEPTH_ONE_HELPER, "*pthread_once*") &&
         (thread_function(thread, 0) || process_libc_kind(thread->process) != LIBC_GLIBC)))
        return false;
    return wait_for_once(thread, futex->address);
}

/* pthread_cond_destroy sleeps on the count of waiters, which is just before the futex words. */
static bool recognise_condvar_destruction(struct thread *thread, const struct futex_wait *futex)
{
    if (!thread_has_frame(thread, DEPTH_DIRECT, "*pthread_cond_destroy"))
        return false;

    uint64_t address = glibc_is_before_2_25(thread->process)
                           ? futex->address - OLD_CONDVAR_WAITERS
                           : glibc_condvar_address(thread, futex->address + 4);
    struct resource *resource = wait_for(thread, WAIT_CONDVAR, futex->address);
    if (!resource)
        return true;
    resource->address = address;
    resource->noun = "condition variable";
    resource->detail = "to destroy it, once its waiters have left";
    resource->hint = "a condition variable cannot be destroyed while a thread waits on it: wake "
                     "and join its waiters first";
    return true;
}

bool recognise_glibc_sync(struct thread *thread, const struct futex_wait *futex)
{
    if (recognise_barrier(thread, futex) || recognise_condvar_destruction(thread, futex))
        return true;
    if (is_semaphore(thread, futex))
        return wait_for_unheld(thread, WAIT_SEMAPHORE, futex->address, "semaphore");
    /* A condition's waiter takes one of libc's own locks now and then. */
    if (!thread_has_frame(thread, DEPTH_DIRECT, "__lll_lock_wait*") && is_condvar(thread, futex))
        return wait_for_unheld(thread, WAIT_CONDVAR, glibc_condvar_address(thread, futex->address),
                               "condition variable");
    return recognise_once(thread, futex);
}
