/* Tells a goroutine's wait from its frames. The runtime's own wait reasons vary by version. */
#include <sys/param.h>

#include "base/strings.h"
#include "inspector/runtimes/go/waits/look.h"
#include "inspector/runtimes/go/waits/operations.h"
#include "unwind/go/go_code.h"

/* A wait's own frames: from gopark out to the caller of Once.Do there are at most 8. */
enum { WAIT_FRAMES = 10 };

static const struct {
    const char *function;
    enum go_wait wait;
    bool names_object; /* by its first argument */
} waits[] = {
    { "time.Sleep", .wait = GO_WAITS_TO_SLEEP },
    { "internal/poll.runtime_pollWait", GO_WAITS_FOR_NETWORK, true },
    { "runtime.semacquire1", GO_WAITS_FOR_SEMAPHORE, true },
    { "sync.runtime_notifyListWait", GO_WAITS_FOR_COND, true },
    { "runtime.chansend", .wait = GO_WAITS_TO_SEND },
    { "runtime.chanrecv", .wait = GO_WAITS_TO_RECEIVE },
    { "runtime.selectgo", .wait = GO_WAITS_IN_SELECT },
    { "runtime.block", .wait = GO_WAITS_FOR_EVER },
};

static bool is_lock_method(const char *function)
{
    return string_matches(function, "sync.(*Mutex).* internal/sync.(*Mutex).* sync.(*rlocker).*");
}

/* Takes the next function outwards. False once that can tell no more about a semaphore. */
static bool refine(enum go_wait *wait, const char *function)
{
    bool bare = *wait == GO_WAITS_FOR_SEMAPHORE;

    if (string_matches(function, "sync.runtime_* internal/sync.runtime_*"))
        return true;
    if (string_is(function, "sync.(*RWMutex).Lock"))
        *wait = bare ? GO_WAITS_FOR_READERS : GO_WAITS_TO_WRITE;
    else if (string_is(function, "sync.(*RWMutex).RLock"))
        *wait = GO_WAITS_TO_READ;
    else if (string_is(function, "sync.(*WaitGroup).Wait"))
        *wait = GO_WAITS_FOR_GROUP;
    else if (string_is(function, "sync.(*Once).doSlow"))
        *wait = GO_WAITS_FOR_ONCE;
    else if (is_lock_method(function))
        return (*wait = GO_WAITS_FOR_MUTEX);
    return false;
}

static enum go_wait refine_semaphore(const struct thread *goroutine, size_t first)
{
    enum go_wait wait = GO_WAITS_FOR_SEMAPHORE;
    const struct go_call *calls;

    for (size_t i = first; i < MIN(goroutine->stack->count, WAIT_FRAMES); i++) {
        size_t count =
            go_calls_at(goroutine->process->space, goroutine->stack->frames[i].code, &calls);
        for (size_t j = 0; j < count; j++)
            if (!refine(&wait, calls[j].function))
                return wait;
    }
    return wait;
}

static const char *function_of(const struct thread *goroutine, size_t index)
{
    struct go_function function;

    return index < goroutine->stack->count &&
                   go_function_at(goroutine->process->space, goroutine->stack->frames[index].code,
                                  &function)
               ? function.name
               : NULL;
}

/* Go's frames have fixed sizes, so the offset is the same for all that have this stack. */
static uint64_t find_argument(const struct thread *goroutine, size_t index)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(goroutine);

    if (index >= view.frames.count || !view.frames.items[index].cfa)
        return 0;
    return go_first_argument_slot(goroutine->process->arch, &view.frames.items[index]) -
           goroutine->task->facts.sp;
}

static void find_wait(const struct thread *goroutine, struct go_stack *stack)
{
    /* Further out, it is the runtime that has parked it, as when it must help the collector. */
    for (size_t i = 1; i < 5 && string_is(function_of(goroutine, 0), "runtime.gopark"); i++) {
        const char *function = function_of(goroutine, i);
        for (size_t j = 0; j < COUNT_OF(waits); j++) {
            if (!string_is(function, waits[j].function))
                continue;
            stack->wait = waits[j].wait == GO_WAITS_FOR_SEMAPHORE
                              ? refine_semaphore(goroutine, i + 1)
                              : waits[j].wait;
            stack->argument = waits[j].names_object ? find_argument(goroutine, i) : 0;
            return;
        }
        if (!string_matches(function, "runtime.goparkunlock runtime.netpollblock"))
            return;
    }
}

static void find_caller(const struct thread *goroutine, struct go_stack *stack)
{
    for (; stack->caller < goroutine->stack->count; stack->caller++) {
        const char *function = function_of(goroutine, stack->caller);
        bool in_lock = is_lock_method(function) || string_starts_with(function, "sync.(*RWMutex).");
        if (function && !in_lock &&
            !string_matches(function, "runtime.* sync.runtime_* internal/sync.runtime_*"))
            return;
        stack->in_lock_method |= in_lock;
    }
}

struct go_stack *go_stack_of(struct go_look *look, const struct thread *goroutine)
{
    struct go_stack *stack = map_get(&look->stacks, goroutine->stack->hash);

    if (stack)
        return stack;
    stack = arena_new(look->arena, struct go_stack);
    map_put(look->arena, &look->stacks, goroutine->stack->hash, stack);
    find_wait(goroutine, stack);
    find_caller(goroutine, stack);
    for (size_t i = 0; i < goroutine->stack->count; i++) {
        const char *function = function_of(goroutine, i);
        stack->in_test |= string_is(function, "testing.tRunner");
        stack->in_main |= string_is(function, "runtime.main");
        stack->awaits_signals |= string_is(function, "os/signal.signal_recv");
        if (i >= WAIT_FRAMES)
            continue;
        stack->accepts |= string_matches(function, "internal/poll.(*FD).Accept "
                                                   "internal/poll.(*FD).ReadFrom* "
                                                   "internal/poll.(*FD).ReadMsg*");
        stack->writes |=
            string_matches(function, "internal/poll.(*FD).Write* net.(*netFD).connect");
    }
    /* It waits for a subtest, or for its turn among parallel tests. */
    stack->in_test &= !string_starts_with(function_of(goroutine, stack->caller), "testing.");
    return stack;
}
