/* Reads what a thread is blocked on. It changes nothing, so it can be repeated as a check. */
#include "base/strings.h"
#include "inspector/runtimes/jvm/waits.h"

/* Of JavaThreadState: blocked in the VM, as opposed to running, or in native code. */
enum { STATE_BLOCKED = 10 };

static void list_initialising_classes(const struct vm *vm)
{
    /* Several times as many as the largest application servers load. */
    enum { MOST_STEPS = 1000 * 1000, MOST_FOUND = 4096 };
    const struct jvm_layout *at = vm->at;
    struct vm_cache *cache = vm->cache;
    size_t steps = 0;

    cache->initialising_known = true;
    for (uint64_t loader = vm_word(vm, at->loaders); loader && steps++ < MOST_STEPS;
         loader = vm_word(vm, loader + at->loader_next))
        for (uint64_t class = vm_word(vm, loader + at->loader_classes);
             class && steps++ < MOST_STEPS; class = vm_word(vm, class + at->class_next))
            if (vm_int(vm, class + at->class_shape) > 0 &&
                vm_read(vm, class + at->class_state, 1) == at->being_initialised &&
                cache->initialising.count < MOST_FOUND)
                list_add(&cache->arena, &cache->initialising, class);
}

/* The class whose mirror refers to this lock, from a field that differs by version; or 0. */
static uint64_t class_of_init_lock(const struct vm *vm, uint64_t lock)
{
    enum { MOST_MIRROR_BYTES = 256 };

    if (!vm->cache->initialising_known)
        list_initialising_classes(vm);
    list_each(class, &vm->cache->initialising) {
        uint64_t mirror = jvm_mirror(vm, *class);
        /* This is the size without the static fields, which follow. */
        int32_t size = vm_int(vm, jvm_class_of(vm, mirror) + vm->at->class_shape) & ~7;
        for (int32_t i = 8; i < size && i < MOST_MIRROR_BYTES; i += vm->narrow_oops ? 4 : 8)
            if (jvm_reference(vm, mirror + i) == lock)
                return *class;
    }
    return 0;
}

static struct blocker entering(const struct vm *vm, uint64_t monitor)
{
    return (struct blocker){ .kind = BLOCKED_ENTERING,
                             .address = monitor,
                             .object = jvm_handle(vm, monitor + vm->at->monitor_object),
                             .owner = vm_word(vm, monitor + vm->at->monitor_owner) };
}

static struct blocker waiting(const struct vm *vm, const struct java_thread *thread,
                              uint64_t monitor)
{
    struct blocker blocker = entering(vm, monitor);

    if (jvm_thread_status(vm, jvm_thread_object(vm, thread)) == STATUS_BLOCKED) {
        blocker.woken = true;
        return blocker;
    }
    if (jvm_has_frame(thread->thread, 1, "java.lang.Object.wait*"))
        return (struct blocker){ BLOCKED_WAITING, monitor, .object = blocker.object };

    uint64_t class = blocker.object ? class_of_init_lock(vm, blocker.object) : 0;
    if (!class)
        return (struct blocker){ .kind = BLOCKED_IN_VM };
    return (struct blocker){ BLOCKED_ON_CLASS, class,
                             .owner = vm_word(vm, class + vm->at->class_initialiser) };
}

static bool is_queued(const struct vm *vm, uint64_t lock, uint64_t thread_object)
{
    enum { MOST_NODES = 256 };
    uint64_t node = jvm_get(vm, lock, "head");

    for (int i = 0; node && i < MOST_NODES; i++, node = jvm_get(vm, node, "next"))
        if (jvm_get(vm, node, vm->version == 11 ? "thread" : "waiter") == thread_object)
            return true;
    return false;
}

static struct blocker parked(const struct vm *vm, const struct java_thread *thread)
{
    uint64_t self = jvm_mounted_object(vm, thread), object = jvm_get(vm, self, "parkBlocker");
    bool is_condition = jvm_is_a(vm, object, "java.util.concurrent.locks.*$ConditionObject");
    uint64_t lock = is_condition ? jvm_get(vm, object, "this$0") : object;
    uint64_t owner = jvm_get(vm, lock, "exclusiveOwnerThread");

    /* A signal moves the waiter to the lock's queue, and leaves it parked on the condition. */
    if (is_condition ? owner && is_queued(vm, lock, self)
                     : owner || jvm_is_a(vm, lock, "java.util.concurrent.locks.Reentrant*$Sync"))
        return (struct blocker){ BLOCKED_ON_LOCK, lock, lock, owner, .woken = is_condition };
    return (struct blocker){ BLOCKED_PARKED, object, .object = object };
}

struct blocker jvm_read_blocker(const struct vm *vm, const struct java_thread *thread)
{
    uint64_t entered = vm_word(vm, thread->address + vm->at->thread_entering);
    uint64_t awaited = vm_word(vm, thread->address + vm->at->thread_waiting);

    if (vm_int(vm, thread->address + vm->at->thread_state) != STATE_BLOCKED)
        return (struct blocker){ .kind = BLOCKED_ON_NOTHING };
    if (entered)
        return entering(vm, entered);
    if (awaited)
        return waiting(vm, thread, awaited);
    if (jvm_has_frame(thread->thread, 1, "jdk.internal.misc.Unsafe.park"))
        return parked(vm, thread);
    return (struct blocker){ .kind = BLOCKED_IN_VM };
}

uint64_t jvm_blocker_digest(const struct vm *vm, const struct java_thread *thread,
                            const struct blocker *blocker)
{
    uint64_t anchor = thread->address + vm->at->thread_anchor;
    const struct java_thread *owner =
        blocker->kind == BLOCKED_ENTERING ? jvm_monitor_owner(vm, blocker) : NULL;
    const uint64_t facts[] = { blocker->kind, blocker->address, blocker->owner,
                               owner ? owner->address : 0,
                               vm_word(vm, anchor + vm->at->anchor_sp) };

    return hash_bytes(0, facts, sizeof facts) | 1;
}

static bool has_on_stack(const struct vm *vm, const struct java_thread *thread, uint64_t address)
{
    return vm_word(vm, thread->address + vm->at->thread_stack_base) - address - 1 <
           vm_word(vm, thread->address + vm->at->thread_stack_size);
}

/* With lightweight locking, a thread lists the objects that it locked before they had a monitor. */
static bool has_in_lock_stack(const struct vm *vm, const struct java_thread *thread,
                              uint64_t object)
{
    enum { MOST_LOCKS = 16 };
    uint64_t locks = thread->address + vm->at->thread_locks, slot = locks + vm->at->locks_base;
    uint64_t end = thread->address + vm_read(vm, locks + vm->at->locks_top, 4);

    for (int i = 0; object && i < MOST_LOCKS && slot < end; i++, slot += 8)
        if (vm_word(vm, slot) == object)
            return true;
    return false;
}

static bool owns(const struct vm *vm, const struct java_thread *thread,
                 const struct blocker *blocker)
{
    enum { ANONYMOUS_OWNER = 1 };
    const struct jvm_layout *at = vm->at;

    if (blocker->owner == ANONYMOUS_OWNER && at->thread_locks)
        return has_in_lock_stack(vm, thread, blocker->object) ||
               (at->monitor_stack_locker &&
                has_on_stack(vm, thread, vm_word(vm, blocker->address + at->monitor_stack_locker)));
    if (at->thread_owner_id)
        return vm_word(vm, thread->address + at->thread_owner_id) == blocker->owner;
    return thread->address == blocker->owner || has_on_stack(vm, thread, blocker->owner);
}

struct java_thread *jvm_monitor_owner(const struct vm *vm, const struct blocker *blocker)
{
    if (blocker->owner)
        list_each(thread, &vm->cache->threads)
            if (owns(vm, thread, blocker))
                return thread;
    return NULL;
}
