/* The locks inside the sanitizers' runtimes. None but the report lock records an owner. */
#include "base/strings.h"
#include "inspector/runtimes/sanitizer/private.h"
#include "inspector/runtimes/sanitizer/report_lock.h"
#include "unwind/symbols/symbols.h"

/* __sanitizer::Mutex, from GCC 12 and clang 13 on: a state, then two semaphores. */
enum { WRITERS_SEMAPHORE = 8, READERS_SEMAPHORE = 12 };
enum { COUNT_BITS = 20, COUNT_MASK = (1 << COUNT_BITS) - 1, WRITE_LOCK_BIT = 60 };
/*
 * The count of parked threads can exceed the threads that we know: a forked child inherits its
 * parent's count, and a thread may be newer than our list. A much larger count is some other data.
 */
enum { UNLISTED_WAITERS = 20 };
/* ThreadSanitizer's stand-in for pthread_once and static guards. */
enum { GUARD_RUNNING = 1 << 16, GUARD_WAITER = 1 << 17 };
enum { OLD_ONCE_RUNNING = 1, OLD_ONCE_DONE = 2 }; /* up to GCC 11 */

static bool mutex_unlocks(uint64_t before, uint64_t after)
{
    return (before & ~after) >> WRITE_LOCK_BIT & 1 || (after & COUNT_MASK) < (before & COUNT_MASK);
}

static bool guard_ends(uint64_t before, uint64_t after)
{
    return ((before & GUARD_RUNNING) && !(after & GUARD_RUNNING)) ||
           (before == OLD_ONCE_RUNNING && after == OLD_ONCE_DONE);
}

static bool decreases(uint64_t before, uint64_t after)
{
    return after < before;
}

static const struct lock_protocol mutex = { .size = 8, .releases = mutex_unlocks };
static const struct lock_protocol guard = { .size = 4,
                                            .releases = guard_ends,
                                            .release_calls =
                                                "*__cxa_guard_release *__cxa_guard_abort",
                                            .acquire_calls = "*__cxa_guard_acquire" };
static const struct lock_protocol spin_byte = { .size = 1, .releases = releases_to_zero };
static const struct lock_protocol spin_word = { .size = 8, .releases = decreases };

static const char registry_hint[] =
    "the runtime keeps its thread registry locked while it reports, so threads cannot start, exit "
    "or be joined until the report is done";

/* In order of trust, since some functions take several locks inline. The registry is first. */
static const struct named_lock {
    const char *frames; /* the functions that ask for it, or its variable */
    const char *title, *hint;
    bool is_registry;
} known_locks[] = {
    { "*::ThreadRegistry::* *thread_registry*", "thread registry", registry_hint,
      .is_registry = true },
    { "*::SlotLock* *::SlotAttachAndLock*", .title = "slot mutex" },
    { "*::Symbolizer::*", "symbolizer lock",
      .hint = "symbolizing is not async-signal-safe: a handler must not print a stack trace" },
    { "*::ThreadArgRetval::* *thread_arg_retval*", .title = "table of thread results" },
    { "*::SizeClassAllocator* *::LargeMmapAllocator* *Quarantine*", .title = "allocator lock" },
    { "*::StackDepot*", .title = "stack depot" },
    { "*::ReportFile::*", .title = "lock on its report file" },
    { "*::TraceSwitchPart*", .title = "slot list" },
    { "__tsan::ThreadFinish*", "thread registry", registry_hint, .is_registry = true },
};

/* The function that asked for the lock, past the lock's own code. */
static const char *asking_function(const struct thread *thread)
{
    size_t depth = 0;

    while (
        string_matches(thread_function(thread, depth),
                       "*::FutexWait* *::Semaphore::* *Mutex::*Lock* *::internal_* *sched_yield"))
        depth++;
    return thread_function(thread, depth);
}

/*
 * Since GCC 7 at least, a ThreadRegistry starts with the function that makes a thread's record,
 * three limits and padding, and then its mutex.
 */
static bool is_in_registry(const struct resource *resource)
{
    struct process *process = resource->process;
    struct {
        uint64_t factory;
        uint32_t most_threads, quarantine, most_reuse, padding;
    } head;
    uint64_t start, end;

    return memory_read(&process->memory, resource->address - sizeof head, &head, sizeof head) &&
           head.most_threads && !head.padding &&
           space_module_at(process->space, head.factory) == process_sanitizer(process)->module &&
           space_function_bounds(process->space, head.factory, &start, &end) &&
           start == head.factory;
}

static void name_lock(struct resource *resource)
{
    const char *runtime = process_sanitizer(resource->process)->name;
    const struct named_lock *best =
        known_locks + (is_in_registry(resource) ? 0 : COUNT_OF(known_locks));
    struct symbol variable = { 0 };
    const struct stack *previous = NULL;

    space_symbol_at(resource->process->space, resource->address, &variable);
    list_each(thread, &resource->waiters) {
        const char *function = (*thread)->stack == previous ? NULL : asking_function(*thread);
        for (const struct named_lock *row = known_locks; row < best; row++)
            if (string_matches(function, row->frames) ||
                (!previous && string_matches(variable.name, row->frames)))
                best = row;
        previous = (*thread)->stack;
    }
    if (best < known_locks + COUNT_OF(known_locks)) {
        resource_entitle(resource, resource_printf(resource, "%s's %s", runtime, best->title));
        resource->hint = best->hint;
        if (best->is_registry)
            resource->conclude = consult_report_lock_for_registry;
    }
}

static bool wait_for_lock(struct thread *thread, uint64_t address,
                          const struct lock_protocol *protocol, unsigned holds)
{
    const struct sanitizer *sanitizer = process_sanitizer(thread->process);
    struct resource *resource = wait_for_object(thread, WAIT_SANITIZER, address, NULL);

    if (!resource)
        return true;
    resource->noun = resource_printf(resource, "%s lock", sanitizer->name);
    resource->analysis.needs_all = holds > 1;
    resource->prepare = name_lock;
    resource->conclude = consult_report_lock;
    if (holds) {
        struct ownerless_lock *lock = resource_set_ownerless(resource, address, protocol);
        lock->holds = holds;
        lock->module = sanitizer->module;
    }
    return true;
}

static bool wait_for_guard(struct thread *thread, uint64_t address)
{
    struct resource *resource =
        wait_for_object(thread, WAIT_ONCE, address, "once-only initialiser");

    if (resource)
        resource_set_ownerless(resource, address, &guard);
    return true;
}

static bool is_thread_start(const struct thread *thread, size_t frame)
{
    return string_is(thread_function(thread, frame), "__tsan_thread_start_func") ||
           nameless_frame_mentions(thread, frame, "ThreadSanitizer:*failed*to*set*thread*key*");
}

/* A new thread waits for a go-ahead in its creator's frame. */
static bool wait_for_creator(struct thread *thread, uint64_t word)
{
    /* The word is in the frame of the pthread_create interceptor, near the top of that stack. */
    enum { FRAMES_BYTES = 8192 };
    struct process *process = thread->process;
    struct resource *resource = wait_for(thread, WAIT_SEMAPHORE, word);

    if (!resource)
        return true;
    resource->address = word;
    resource->description = "its creator to finish pthread_create";
    list_each(other, &process->threads)
        if (*other != thread && (*other)->stack->count &&
            word - (*other)->snapshot->registers.value[process->arch->stack_pointer] < FRAMES_BYTES)
            resource_add_holder(resource, inferred_holder(*other, "the go-ahead is in its frames"));
    return true;
}

/* With clang the runtime is part of the program, so the module alone does not settle it. */
static bool is_runtime_frame(const struct thread *thread, size_t index)
{
    const struct sanitizer *sanitizer = process_sanitizer(thread->process);

    if (!sanitizer->module || thread_module(thread, index) != sanitizer->module)
        return false;
    const char *function = thread_function(thread, index);
    return !function || sanitizer->is_shared ||
           string_matches(function, "__sanitizer* __tsan* __asan* __lsan* __msan* "
                                    "*__interceptor_* pthread_* __cxa_guard_*");
}

bool recognise_sanitizer(struct thread *thread, const struct futex_wait *futex)
{
    if (futex->command != FUTEX_WAIT || futex->timed || !is_runtime_frame(thread, 0))
        return false;
    /* BlockingMutex, up to GCC 11. GCC 7's waits are not private. */
    if (futex->value == 2)
        return wait_for_lock(thread, futex->address, &zero_when_free,
                             peek32(thread, futex->address) != 0);
    if (futex->value == (GUARD_RUNNING | GUARD_WAITER))
        return wait_for_guard(thread, futex->address);
    if (futex->value)
        return false;
    /* Semaphore::Wait may have FutexWait inlined. */
    if (is_thread_start(thread, 1) || is_thread_start(thread, 2))
        return wait_for_creator(thread, futex->address);

    /* A bare semaphore has the same frames as a Mutex, but no believable state in front of it. */
    bool writes = futex->address % 8 == 0;
    uint64_t address = futex->address - (writes ? WRITERS_SEMAPHORE : READERS_SEMAPHORE);
    uint64_t state = peek64(thread, address);
    uint64_t parked = state >> (writes ? 2 * COUNT_BITS : COUNT_BITS) & COUNT_MASK;
    uint64_t holds = state >> WRITE_LOCK_BIT & 1 ? 1 : state & COUNT_MASK;
    if (!parked || parked > thread->process->threads.count + UNLISTED_WAITERS || !holds ||
        holds > thread->process->threads.count)
        return wait_for_unheld(thread, WAIT_SEMAPHORE, futex->address, "sanitizer semaphore");
    return wait_for_lock(thread, address, &mutex, holds);
}

static bool wait_for_report_lock(struct thread *thread, uint64_t address,
                                 const struct thread *owner)
{
    struct resource *resource = wait_for_object(thread, WAIT_SANITIZER, address, "lock");

    if (!resource)
        return true;
    resource_entitle(resource, resource_printf(resource, "%s's report lock",
                                               process_sanitizer(thread->process)->name));
    resource_witness(resource, address, 8);
    resource_add_holder(resource, owner ? proven_holder(owner, "the lock records its pthread_t")
                                        : lost_reporter());
    return true;
}

bool recognise_sanitizer_spin(struct thread *thread, const struct polled_word *word)
{
    struct process *process = thread->process;
    uint64_t value = 0;

    if (!is_runtime_frame(thread, word->frame))
        return false;
    memory_read_sized(&process->snapshot->memory, word->address, word->size, &value);
    const struct thread *owner = word->size == 8 ? thread_of_descriptor(process, value) : NULL;
    if (word->atomic && (owner || (value && word->address == find_report_lock_by_name(process))))
        return wait_for_report_lock(thread, word->address, owner);
    if (word->size == 4 &&
        (value == GUARD_RUNNING ||
         (value == OLD_ONCE_RUNNING &&
          string_ends_with(thread_function(thread, word->frame), "pthread_once"))))
        return wait_for_guard(thread, word->address);
    if (is_thread_start(thread, word->frame))
        return wait_for_creator(thread, word->address);
    if (!word->atomic || !value)
        return false;
    /* StaticSpinMutex is a byte. GCC 11's __tsan::Mutex has a bit for the writer, then readers. */
    if (word->size == 1)
        return wait_for_lock(thread, word->address, &spin_byte, 1);
    return word->size == 8 && value <= 2 * process->threads.count + 1 &&
           wait_for_lock(thread, word->address, &spin_word, value & 1 ? 1 : value / 2);
}
