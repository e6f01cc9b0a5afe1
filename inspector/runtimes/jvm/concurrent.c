/* The locks and other synchronizers of java.util.concurrent. */
#include "inspector/model/resource.h"
#include "inspector/runtimes/jvm/waits.h"

/* From Unsafe.park out to the method that the program called. */
enum { LOCK_DEPTH = 8 };

static void add_unseen_owner(const struct vm *vm, struct resource *lock, uint64_t owner)
{
    bool is_virtual = jvm_is_a(vm, owner, "java.lang.BaseVirtualThread");
    const char *name =
        jvm_string(vm, jvm_get(vm, owner, "name"), &vm->process->scene->arena) ?: "unnamed";

    if (!is_virtual && jvm_thread_status(vm, owner) == STATUS_TERMINATED) {
        const char *evidence =
            resource_printf(lock, "the lock records thread \"%s\", which has exited", name);
        resource_add_holder(
            lock, (struct holder){ .confidence = CONFIDENCE_PROVEN, .evidence = evidence });
        return;
    }
    lock->analysis.unknown_party = true;
    lock->analysis.holder_note =
        is_virtual ? resource_printf(lock,
                                     "its owner is a virtual thread (%s) that is on no carrier, "
                                     "and those are not read",
                                     name)
                   : "its owner is a thread that has only just started";
}

/* How often the thread has taken a read lock, by its ThreadLocalMap, which probes linearly. */
static uint64_t read_holds(const struct vm *vm, uint64_t thread_object, uint64_t counters)
{
    enum { MOST_PROBES = 64 };
    uint64_t table = jvm_get(vm, jvm_get(vm, thread_object, "threadLocals"), "table");
    uint32_t length = jvm_array_length(vm, table);
    uint32_t hash = jvm_get_number(vm, counters, "threadLocalHashCode", 4);

    for (uint32_t i = 0; length && i < MOST_PROBES; i++) {
        uint64_t entry = jvm_array_item(vm, table, (hash + i) % length);
        if (!entry)
            break;
        if (jvm_get(vm, entry, "referent") == counters)
            return jvm_get_number(vm, jvm_get(vm, entry, "value"), "count", 4);
    }
    return 0;
}

static void add_readers(const struct vm *vm, struct resource *lock)
{
    uint64_t first = jvm_get(vm, lock->address, "firstReader");
    uint64_t counters = jvm_get(vm, lock->address, "readHolds");

    lock->analysis.needs_all = true;
    list_each(thread, &vm->cache->threads) {
        uint64_t object = jvm_mounted_object(vm, thread);
        if (object && (object == first || read_holds(vm, object, counters)))
            jvm_add_holder(vm, lock, thread, "the lock records it as a reader");
    }
    if (first && !jvm_thread_running(vm, first))
        add_unseen_owner(vm, lock, first);
}

/* With no writer in the lock, a reader waits only because one is first in the queue. */
static void wait_behind_writer(const struct vm *vm, struct thread *thread, uint64_t lock)
{
    struct resource *queue = wait_for(thread, WAIT_RWLOCK, lock + 1);

    if (!queue)
        return;

    uint64_t node = jvm_get(vm, jvm_get(vm, lock, "head"), "next");
    const struct java_thread *writer =
        jvm_thread_running(vm, jvm_get(vm, node, vm->version == 11 ? "thread" : "waiter"));
    queue->address = lock;
    queue->name = jvm_name_object(vm, jvm_thread_of(vm, thread), lock);
    queue->description = resource_printf(queue, "lock %s, to read", queue->name ?: "?");
    if (writer && jvm_has_frame(writer->thread, LOCK_DEPTH, "*$WriteLock.*"))
        resource_add_holder(queue,
                            proven_holder(writer->thread, "it is the writer that is next in line"));
    else
        queue->analysis.unknown_party = true;
}

static void add_owner(const struct vm *vm, struct resource *lock, const struct blocker *blocker)
{
    const struct java_thread *owner = jvm_thread_running(vm, blocker->owner);

    if (owner)
        jvm_add_holder(vm, lock, owner, "the lock records it as its owner");
    else if (blocker->owner)
        add_unseen_owner(vm, lock, blocker->owner);
    else if (lock->kind == WAIT_RWLOCK)
        add_readers(vm, lock);
    else
        lock->analysis.unknown_party = true; /* it is changing hands */
}

/* The program's own tryRelease decides who may release it, so the owner is only a candidate. */
static void doubt_owner(struct resource *lock)
{
    struct resource_analysis *analysis = &lock->analysis;

    analysis->unknown_party = true;
    if (!analysis->holders.count)
        return;
    if (analysis->holders.items[0].alive) {
        analysis->candidates = analysis->holders;
        analysis->holder_doubted = true;
        analysis->holder_note =
            "it records that owner, but its class may let any thread release it";
    } else {
        analysis->holder_note = "its owner has exited, but its class may let any thread release it";
    }
    analysis->holders = (struct holder_list){ 0 };
}

void jvm_wait_for_lock(const struct vm *vm, const struct java_thread *thread,
                       const struct blocker *blocker)
{
    struct thread *waiter = thread->thread;
    bool is_reentrant = jvm_is_a(vm, blocker->object, "java.util.concurrent.locks.Reentrant*");
    bool has_readers = jvm_is_a(vm, blocker->object, "*.ReentrantReadWriteLock$Sync");

    if (has_readers && !blocker->owner && jvm_has_frame(waiter, LOCK_DEPTH, "*$ReadLock.*")) {
        wait_behind_writer(vm, waiter, blocker->object);
        return;
    }
    /* It has got the lock since the snapshot. */
    if (is_reentrant && blocker->owner == jvm_mounted_object(vm, thread)) {
        wait_simply(waiter, WAIT_FUTEX, "a lock that it has just been given");
        return;
    }

    struct resource *lock =
        jvm_wait_for(vm, thread, blocker, has_readers ? WAIT_RWLOCK : WAIT_MUTEX, "lock");
    if (lock)
        add_owner(vm, lock, blocker);
    if (lock && !is_reentrant)
        doubt_owner(lock);
    /* Any thread might interrupt this waiter. */
    if (jvm_has_frame(waiter, LOCK_DEPTH, "java.*.lockInterruptibly"))
        list_each(holder, &waiter->wait.resource->analysis.holders)
            holder->confidence = CONFIDENCE_INFERRED;
}

void jvm_wait_parked(const struct vm *vm, const struct java_thread *thread,
                     const struct blocker *blocker)
{
    static const struct {
        const char *classes, *noun;
        enum wait_kind kind;
    } kinds[] = {
        { "java.util.concurrent.*$ConditionObject", "a signal on", WAIT_CONDVAR },
        { "java.util.concurrent.CountDownLatch$Sync", "latch", WAIT_BARRIER },
        { "java.util.concurrent.Phaser*", "barrier", WAIT_BARRIER },
        { "java.util.concurrent.Semaphore$Sync", "a permit of", WAIT_SEMAPHORE },
        { "java.util.concurrent.locks.StampedLock", "lock", WAIT_RWLOCK },
        { "*", "a wake-up from", WAIT_FUTEX },
    };

    if (jvm_wait_for_future(vm, thread, blocker->object))
        return;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!jvm_is_a(vm, blocker->object, kinds[i].classes))
            continue;
        struct resource *resource = jvm_wait_for(vm, thread, blocker, kinds[i].kind, kinds[i].noun);
        if (resource && kinds[i].kind == WAIT_RWLOCK)
            resource->analysis.holder_note = "a StampedLock does not record who holds it";
        return;
    }
    wait_simply(thread->thread, WAIT_FUTEX, "another thread to unpark it");
}
