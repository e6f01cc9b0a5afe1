/* From what the walks found: who holds each lock, and which waits no idle program has. */
#include "inspector/model/resource.h"
#include "inspector/runtimes/go/records/goroutine.h"
#include "inspector/runtimes/go/waits/look.h"

static void mark_waiters(const struct resource *resource, enum wait_purpose purpose)
{
    list_each(waiter, &resource->waiters)
        (*waiter)->wait.purpose = purpose;
}

static void conclude_lock(const struct go_object *object, enum go_wait wait)
{
    struct resource *lock = object->waits[wait];
    struct resource_analysis *analysis = &lock->analysis;
    const struct resource *next_writer = object->waits[GO_WAITS_FOR_READERS];

    lock->plain_mutex = wait == GO_WAITS_FOR_MUTEX;
    if (wait != GO_WAITS_FOR_MUTEX && wait != GO_WAITS_FOR_ONCE)
        lock->detail = wait == GO_WAITS_TO_READ ? "to read" : "to write";
    if (lock->waiters.items[0]->wait.timed) {
        analysis->holder_note = "the function of a timer will unlock it";
    } else if (wait == GO_WAITS_FOR_READERS) {
        analysis->holders = object->readers;
        analysis->needs_all = true;
    } else if (next_writer) {
        resource_add_holder(lock, inferred_holder(next_writer->waiters.items[0],
                                                  "it waits to write, and goes first"));
    } else if (object->writers.count == 1) {
        analysis->holders = object->writers;
    } else {
        analysis->candidates = object->writers;
    }
    if (analysis->holders.count)
        return;

    /* A forgotten Unlock looks the same as one that another goroutine is meant to make. */
    analysis->unknown_party = true;
    analysis->wakers = object->releasers;
    if (analysis->candidates.count || analysis->wakers.count || analysis->holder_note)
        return;
    analysis->holder_note = "no goroutine was found that will unlock it: look for a path that "
                            "leaves it locked, such as an early return";
    mark_waiters(lock, AWAITS_RESULT);
}

/* A server's main goroutine often waits for its workers, or for a Done that comes at shutdown. */
static void conclude_group(struct go_look *look, struct resource *group, bool complete)
{
    uint32_t counter = peek32(group->waiters.items[0], group->address + 4);
    bool may_serve = look->listens || look->awaits_signal_channel;

    group->detail = resource_printf(group, "its counter is %u", counter);
    group->analysis.never_idle = !may_serve;
    if (group->analysis.wakers.count || !complete)
        return;
    list_each(waiter, &group->waiters)
        if (!(*waiter)->wait.timed && (!may_serve || !go_stack_of(look, *waiter)->in_main))
            (*waiter)->wait.purpose = AWAITS_RESULT;
}

/* A generator is always blocked in a send, until its next value is wanted. */
static void conclude_senders(struct go_look *look, struct resource *channel)
{
    list_each(waiter, &channel->waiters) {
        const struct go_stack *stack = go_stack_of(look, *waiter);
        if (stack->walked && !stack->generates && !(*waiter)->helper && !(*waiter)->wait.timed) {
            (*waiter)->wait.purpose = AWAITS_RESULT;
            channel->analysis.never_idle = true;
        }
    }
}

/* A pthread lock records a thread. If Go was called back there, that goroutine has the lock. */
static void follow_callbacks(const struct go_look *look)
{
    struct process *process = look->process;
    struct map by_thread = { 0 };
    bool mapped = false;

    list_each(resource, &process->scene->resources) {
        list_each(holder, &(*resource)->analysis.holders) {
            if (holder->pid != process->snapshot->pid || !holder->tid || holder->task)
                continue;
            for (size_t i = 0; !mapped && i < process->tasks.count; i++) {
                struct thread *task = process->tasks.items[i];
                uint64_t m = go_read_field(look, task->task->facts.address, "runtime.g", "lockedm");
                if (m && !task->task->carrier)
                    map_put(look->arena, &by_thread, go_thread_of(look->program, m), task);
            }
            mapped = true;

            const struct thread *task = map_get(&by_thread, holder->tid);
            if (task) {
                holder->tid = 0;
                holder->task = task->task->facts.id;
            }
        }
    }
}

void go_conclude(struct go_look *look, bool complete)
{
    list_each(item, &look->object_list) {
        const struct go_object *object = *item;
        for (enum go_wait wait = GO_WAITS_FOR_MUTEX; wait <= GO_WAITS_TO_READ; wait++)
            if (object->waits[wait])
                conclude_lock(object, wait);
        if (object->waits[GO_WAITS_FOR_GROUP])
            conclude_group(look, object->waits[GO_WAITS_FOR_GROUP], complete);
        if (object->waits[GO_WAITS_TO_SEND])
            conclude_senders(look, object->waits[GO_WAITS_TO_SEND]);
    }
    follow_callbacks(look);
}
