#include "inspector/waits/waits.h"

#include "inspector/model/tasks.h"
#include "inspector/model/thread_view.h"
#include "inspector/waits/call_class.h"
#include "inspector/waits/families.h"

enum { RECOGNITION_STEPS = 500 * 1000 };

static void recognise_futex(struct thread *thread, const struct futex_wait *futex)
{
    each_runtime_with(recognise_futex, runtime, thread->process)
        if (runtime->recognise_futex(thread, futex))
            return;
    if (!recognise_library_lock(thread, futex))
        wait_for_unheld(thread, WAIT_FUTEX, futex->address, "futex");
}

/* A futex that is not part of the awaited object may be a table's, with waiters for other ones. */
static bool is_in_object(const struct futex_wait *futex, const struct resource *resource)
{
    return futex->address - resource->address <= LOCK_OFFSET_LIMIT;
}

/* A crowd at one lock needs recognising only once for each distinct stack. */
static void recognise_futex_once(struct thread *thread, const struct futex_wait *futex,
                                 struct map *recognised)
{
    uint64_t key = hash_bytes(thread_stack_key(thread) + futex->timed, thread->snapshot->call.args,
                              3 * sizeof(uint64_t));
    const struct thread *twin = map_get(recognised, key);

    if (twin) {
        thread->wait = twin->wait;
        join_waiters(thread, twin->wait.resource);
    } else {
        recognise_futex(thread, futex);
        if (!thread->wait.resource->address || is_in_object(futex, thread->wait.resource))
            map_put(&thread->process->scene->arena, recognised, key, thread);
    }
}

static bool recognise_spin(struct thread *thread, const struct polled_word *word)
{
    each_runtime_with(recognise_spin, runtime, thread->process)
        if (runtime->recognise_spin(thread, word))
            return true;
    return recognise_spinlock(thread, word);
}

static void recognise_running(struct thread *thread)
{
    struct polled_word word;

    each_runtime_with(recognise_running, runtime, thread->process)
        if (runtime->recognise_running(thread))
            return;
    if (!find_polled_word(thread, &word))
        return;
    thread->wait.polling = recognise_spin(thread, &word);
    thread->wait.tried_word = word.atomic ? word.address : 0;
}

static void recognise_other_call(struct thread *thread)
{
    const struct system_call *call = &thread->snapshot->call;
    struct arena *arena = &thread->process->scene->arena;

    if (thread->snapshot->running || thread_is_suspended(thread->snapshot))
        return;
    if (call->kind == CALL_NONE)
        wait_simply(thread, WAIT_IO, "the kernel, outside any system call: probably a page fault");
    else if (call->name)
        wait_simply(thread, WAIT_IO, arena_printf(arena, "the kernel to finish %s", call->name));
    else
        wait_simply(thread, WAIT_IO,
                    arena_printf(arena, "the kernel to finish system call %d", call->number));
}

static void recognise_call(struct thread *thread)
{
    each_runtime_with(recognise_call, runtime, thread->process)
        if (runtime->recognise_call(thread))
            return;
    switch (classify_call(thread->snapshot->call.kind)) {
    case CLASS_FUTEX_SET:
        wait_simply(thread, WAIT_FUTEX, "one of several futexes");
        break;
    case CLASS_INPUT:
    case CLASS_OUTPUT:
    case CLASS_CONNECTION:
        recognise_descriptor_wait(thread);
        break;
    case CLASS_POLL:
        recognise_poll(thread);
        break;
    case CLASS_SLEEP:
        wait_simply(thread, WAIT_SLEEP, "its sleep to end");
        break;
    case CLASS_SIGNAL:
        wait_simply(thread, WAIT_SIGNAL, "a signal");
        break;
    case CLASS_CHILD_EXIT:
    case CLASS_VFORK:
        recognise_child_wait(thread);
        break;
    case CLASS_FILE_LOCK:
        recognise_file_lock(thread);
        break;
    case CLASS_OPEN:
        recognise_open(thread);
        break;
    case CLASS_SEMAPHORE:
        wait_simply(thread, WAIT_SEMAPHORE, "a System V semaphore");
        break;
    default:
        break;
    }
}

static void find_wait(struct thread *thread, struct map *recognised)
{
    const struct thread_snapshot *snapshot = thread->snapshot;
    enum call_kind kind = snapshot->call.kind;
    struct futex_wait futex;

    thread->wait = (struct wait){ .timed = call_has_timeout(&snapshot->call) };
    if (thread->stack->count)
        thread->helper = thread_is_housekeeping(thread);
    if (recognise_kernel_wait(thread) || !thread->stack->count)
        return;
    /* A suspended thread's wait may be over by now. Only a futex has a word that would tell. */
    if (futex_wait_from_call(&snapshot->call, &futex))
        recognise_futex_once(thread, &futex, recognised);
    else if (kind == CALL_YIELD || (kind == CALL_NONE && snapshot->running))
        recognise_running(thread);
    else if (!thread_is_suspended(snapshot))
        recognise_call(thread);
    if (!thread->wait.resource && kind != CALL_YIELD)
        recognise_other_call(thread);
}

/*
 * Some locks, such as tcmalloc's SpinLock, sleep with a short timeout and then try again. Such a
 * timeout is no way out if the holder is gone, or is the code that the waiter's own signal handler
 * has interrupted. The test is tests/cases/software/tcmalloc_in_signal_handler.c.
 */
static void mark_futile_retries(const struct resource *resource)
{
    const struct holder *holder = resource->analysis.holders.items;

    if (!resource->ownerless || resource->analysis.holders.count != 1)
        return;
    list_each(item, &resource->waiters) {
        struct thread *thread = *item;
        thread->wait.polling |= thread->wait.timed &&
                                (!holder->alive || (holder->tid == thread->tid &&
                                                    stack_signal_frame(thread->stack) != NO_FRAME));
    }
}

void find_waits(struct scene *scene)
{
    scene->handmade_lock_budget.left = scene->releaser_budget.left = RECOGNITION_STEPS;
    list_each(process, &scene->processes) {
        struct map recognised = { 0 };
        list_each(thread, &(*process)->threads)
            find_wait(*thread, &recognised);
        recognise_task_waits(*process);
    }
    list_each(resource, &scene->resources)
        if ((*resource)->prepare)
            (*resource)->prepare(*resource);
    infer_holders(scene);
    list_each(resource, &scene->resources) {
        if ((*resource)->conclude)
            (*resource)->conclude(*resource);
        mark_futile_retries(*resource);
    }
    hand_waits_to_tasks(scene);
}
