/* Waits for futures, and the threads and pools that would complete them. */
#include "base/strings.h"
#include "inspector/model/resource.h"
#include "inspector/runtimes/jvm/waits.h"

/* A ThreadPoolExecutor that has tasks in its queue. */
struct pool {
    struct thread_list workers;
    bool may_grow;
};

/* A task is known by what its waiters park on: itself, or the first waiter of its future. */
static void add_queued_task(const struct vm *vm, uint64_t task, const struct pool *pool)
{
    uint64_t waiter = jvm_get(vm, jvm_get(vm, task, "dep"), "stack");

    if (task)
        map_put(&vm->cache->arena, &vm->cache->queued_tasks, waiter ?: task, pool);
}

/* For a LinkedBlockingQueue or an ArrayBlockingQueue. Longer queues are cut short. */
static void add_queued_tasks(const struct vm *vm, uint64_t queue, const struct pool *pool)
{
    enum { MOST_TASKS = 4096 };
    uint64_t node = jvm_get(vm, queue, "head"), items = jvm_get(vm, queue, "items");

    for (int i = 0; node && i < MOST_TASKS; i++, node = jvm_get(vm, node, "next"))
        add_queued_task(vm, jvm_get(vm, node, "item"), pool);
    for (uint32_t i = 0; i < jvm_array_length(vm, items) && i < MOST_TASKS; i++)
        add_queued_task(vm, jvm_array_item(vm, items, i), pool);
}

static void find_pools(const struct vm *vm)
{
    struct vm_cache *cache = vm->cache;
    struct map pools = { 0 };

    cache->pools_known = true;
    list_each(thread, &cache->threads) {
        uint64_t worker = jvm_thread_target(vm, jvm_thread_object(vm, thread));
        if (!jvm_is_a(vm, worker, "java.util.concurrent.ThreadPoolExecutor$Worker"))
            continue;
        uint64_t executor = jvm_get(vm, worker, "this$0");
        struct pool *pool = map_get(&pools, executor);
        if (!pool) {
            pool = arena_new(&cache->arena, struct pool);
            map_put(&cache->arena, &pools, executor, pool);
            add_queued_tasks(vm, jvm_get(vm, executor, "workQueue"), pool);
        }
        list_add(&cache->arena, &pool->workers, thread->thread);
        pool->may_grow = pool->workers.count < jvm_get_number(vm, executor, "maximumPoolSize", 4);
    }
}

static void add_wakers(const struct vm *vm, struct resource *future)
{
    const struct java_thread *runner =
        jvm_thread_running(vm, jvm_get(vm, future->address, "runner"));

    if (runner) {
        list_add(&vm->process->scene->arena, &future->analysis.wakers,
                 inferred_holder(runner->thread, "is running its task"));
        return;
    }
    if (!vm->cache->pools_known)
        find_pools(vm);

    const struct pool *pool = map_get(&vm->cache->queued_tasks, future->address);
    if (pool) {
        resource_queue_behind(future, &pool->workers, (struct source_site){ 0 });
        future->analysis.wakers_doubted = pool->may_grow;
    }
}

static bool is_server(const struct process *process)
{
    enum { ACCEPT_DEPTH = 8 };

    list_each(thread, &process->threads)
        if (((*thread)->wait.resource && (*thread)->wait.resource->serves_clients) ||
            jvm_has_frame(*thread, ACCEPT_DEPTH, "java.net.ServerSocket.accept"))
            return true;
    return false;
}

/* The main thread by its outermost frame, since the program may have renamed it. */
static bool is_main(const struct thread *thread)
{
    const struct managed_frames *frames = &thread->managed->frames;

    return string_ends_with(frames->items[frames->count - 1].function, ".main");
}

/* It waits for time to pass, or for a command. */
static bool is_slow(const struct thread *thread)
{
    enum { WAIT_DEPTH = 8 };

    return thread && thread->wait.resource &&
           (thread->wait.timed || thread->wait.resource->kind == WAIT_CHILD ||
            jvm_has_frame(thread, WAIT_DEPTH, "java.lang.ProcessImpl.waitFor"));
}

/* A CompletableFuture does not record what will complete it, so any of these may. */
static bool has_slow_completer(const struct vm *vm)
{
    struct vm_cache *cache = vm->cache;

    for (size_t i = 0; !cache->completers_known && i < cache->threads.count; i++) {
        const struct thread *thread = cache->threads.items[i].thread;
        cache->has_slow_completer |=
            is_slow(thread) && (string_matches(thread->snapshot->name, "CompletableFutu") ||
                                jvm_has_frame(thread, SIZE_MAX,
                                              "java.util.concurrent.CompletableFuture$Async*.run "
                                              "java.util.concurrent.DelayScheduler.loop"));
    }
    cache->completers_known = true;
    return cache->has_slow_completer;
}

/* A task that sleeps is only slow. A server's main thread may await a future for its shutdown. */
static void excuse_waiters(struct resource *future)
{
    bool slow = !future->analysis.wakers.count && has_slow_completer(process_vm(future->process));

    list_each(waker, &future->analysis.wakers)
        slow |= is_slow(holder_party(future->process->scene, waker));
    list_each(waiter, &future->waiters)
        if (slow || (is_main(*waiter) && is_server(future->process)))
            (*waiter)->wait.purpose = PURPOSE_UNKNOWN;
}

bool jvm_wait_for_future(const struct vm *vm, const struct java_thread *thread, uint64_t blocker)
{
    enum { JOIN_DEPTH = 6 };
    struct thread *waiter = thread->thread;

    if (!jvm_is_a(vm, blocker,
                  "java.util.concurrent.FutureTask java.util.concurrent.*Future$Signaller "
                  "com.google.common.util.concurrent.AbstractFuture")) {
        if (!jvm_has_frame(waiter, JOIN_DEPTH, "java.util.concurrent.ForkJoinTask.*wait*"))
            return false;
        waiter->wait.purpose = AWAITS_RESULT;
        return wait_simply(waiter, WAIT_FUTEX, "the result of a ForkJoinTask");
    }

    struct resource *future =
        jvm_wait_for(vm, thread, &(struct blocker){ .address = blocker, .object = blocker },
                     WAIT_FUTEX, "the result of");
    /* A timer will end this one, or else it is periodic, and is awaited only for its failure. */
    if (jvm_is_a(vm, blocker, "java.util.concurrent.*$ScheduledFutureTask"))
        return true;
    waiter->wait.purpose = AWAITS_RESULT;
    if (future) {
        future->analysis.never_idle = true;
        future->conclude = excuse_waiters;
        add_wakers(vm, future);
    }
    return true;
}
