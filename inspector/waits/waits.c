#include "inspector/waits/waits.h"

#include "inspector/findings/ways_out.h"
#include "inspector/holders/callee.h"
#include "inspector/model/thread_view.h"
#include "inspector/waits/families.h"

enum { RECOGNITION_STEPS = 500 * 1000 };

static futex_recogniser *const glibc_families[] = {
    recognise_parked_waiter,
    recognise_gil_waiter,
    recognise_python_lock,
    recognise_glibc_mutex,
    recognise_glibc_join,
    recognise_glibc_rwlock,
    recognise_glibc_stdio,
    recognise_llvm_barrier,
    recognise_glibc_sync,
    recognise_glibc_internal,
    NULL,
};

static futex_recogniser *const other_families[] = {
    recognise_sanitizer, recognise_cxx,    recognise_rust,          recognise_abseil,
    recognise_glib,      recognise_openmp, recognise_handmade_lock, NULL,
};

static bool try_families(futex_recogniser *const *families, struct thread *thread,
                         const struct futex_wait *futex)
{
    while (*families && !(*families)(thread, futex))
        families++;
    return *families;
}

/* No lock of libc's own goes through its generic syscall(), as hand-made ones do. */
static bool is_libc_wait(struct thread *thread)
{
    return module_is_libc(thread->process, thread_module(thread, 0)) &&
           !is_generic_system_call(thread->process, thread->stack->frames[0].code);
}

static void recognise_futex(struct thread *thread, const struct futex_wait *futex)
{
    enum libc_kind libc = thread->process->runtimes.libc;

    if (is_libc_wait(thread) &&
        ((libc != LIBC_GLIBC && recognise_musl(thread, futex)) ||
         (libc != LIBC_MUSL && try_families(glibc_families, thread, futex))))
        return;
    if (!try_families(other_families, thread, futex))
        wait_for_unheld(thread, WAIT_FUTEX, futex->address, "futex");
}

/* A crowd at one lock needs recognising only once for each distinct stack. */
static void recognise_futex_once(struct thread *thread, const struct futex_wait *futex,
                                 struct map *recognised)
{
    uint64_t key = hash_bytes(thread->stack->hash + futex->timed, thread->snapshot->call.args,
                              3 * sizeof(uint64_t));
    const struct thread *twin = map_get(recognised, key);

    if (twin) {
        thread->wait = twin->wait;
        join_waiters(thread, twin->wait.resource);
    } else {
        recognise_futex(thread, futex);
        map_put(&thread->process->scene->arena, recognised, key, thread);
    }
}

static void recognise_spin(struct thread *thread)
{
    struct polled_word word;

    if (recognise_woken_gil_waiter(thread))
        return;
    thread->wait.polling =
        find_polled_word(thread, &word) &&
        (recognise_sanitizer_spin(thread, &word) || recognise_spinlock(thread, &word));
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
    switch (thread->snapshot->call.kind) {
    case CALL_FUTEX_WAITV:
        wait_simply(thread, WAIT_FUTEX, "one of several futexes");
        break;
    case CALL_READ ... CALL_FILE_IO:
        recognise_descriptor_wait(thread);
        break;
    case CALL_POLL ... CALL_EPOLL2:
        recognise_poll(thread);
        break;
    case CALL_SLEEP:
    case CALL_CLOCK_SLEEP:
        wait_simply(thread, WAIT_SLEEP, "its sleep to end");
        break;
    case CALL_PAUSE:
    case CALL_SIGNAL_WAIT:
        wait_simply(thread, WAIT_SIGNAL, "a signal");
        break;
    case CALL_WAIT4 ... CALL_CLONE3:
        recognise_child_wait(thread);
        break;
    case CALL_FLOCK:
    case CALL_FCNTL:
        recognise_file_lock(thread);
        break;
    case CALL_OPEN:
    case CALL_OPENAT:
        recognise_open(thread);
        break;
    case CALL_SEMOP:
    case CALL_SEMTIMEDOP:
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
    if (!thread->stack->count)
        return;
    thread->helper = is_helper_thread(thread);
    /* Of a suspended thread's waits, only a lock's word can show that it still stands. */
    if (futex_wait_from_call(&snapshot->call, &futex))
        recognise_futex_once(thread, &futex, recognised);
    else if (kind == CALL_YIELD || (kind == CALL_NONE && snapshot->running))
        recognise_spin(thread);
    else if (!thread_is_suspended(snapshot) && !recognise_paused_waiter(thread))
        recognise_call(thread);
    if (!thread->wait.resource && kind != CALL_YIELD)
        recognise_other_call(thread);
}

/*
 * tcmalloc and others nap for a few milliseconds between tries. That is no progress if the holder
 * is gone, or is the very code that the waiter's signal handler has interrupted.
 */
static void mark_futile_retries(const struct resource *resource)
{
    const struct report_holder *holder = resource->analysis.holders.items;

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
    find_interrupters(scene);
}

struct address_list addresses_in_frames(struct thread *thread, size_t depth)
{
    enum { MOST_WORDS = 256 };
    struct process *process = thread->process;
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    const struct frames *frames = &view.frames;
    struct address_list words = { 0 }, addresses = { 0 };
    struct arena *arena = &process->scene->arena;
    uint64_t word;

    for (size_t i = 0; i < frames->count && i <= depth; i++) {
        const struct registers *registers = &frames->items[i].registers;
        uint64_t at = registers->value[process->arch->stack_pointer];
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            if (register_known(registers, number))
                list_add(arena, &words, registers->value[number]);
        for (; i < depth && at < frames->items[i].cfa && words.count < MOST_WORDS; at += 8)
            if (memory_read_u64(&view.memory, at, &word))
                list_add(arena, &words, word);
    }
    list_each(item, &words)
        if (*item % 8 == 0 && space_mapping_at(process->space, *item))
            list_add(arena, &addresses, *item);
    return addresses;
}
