#include "inspector/runtimes/jvm/waits.h"

#include <inttypes.h>

#include "base/clock.h"
#include "inspector/model/resource.h"

struct resource *jvm_wait_for(const struct vm *vm, const struct java_thread *thread,
                              const struct blocker *blocker, enum wait_kind kind, const char *noun)
{
    struct resource *resource = wait_for_object(thread->thread, kind, blocker->address, noun);

    if (!resource)
        return NULL;
    resource->name = jvm_name_object(vm, thread, blocker->object)
                         ?: resource_printf(resource, "0x%" PRIx64, blocker->address);
    resource->description = resource_printf(resource, "%s %s", noun, resource->name);
    return resource;
}

/* Long enough that it is not one of several threads that hand locks to and fro. */
static bool has_slept_a_while(const struct thread_snapshot *thread)
{
    return thread->idle_known && clock_now() - thread->idle_since > 100 * MILLISECOND;
}

static void wait_to_enter(const struct vm *vm, const struct java_thread *thread,
                          const struct blocker *blocker)
{
    struct resource *monitor = jvm_wait_for(vm, thread, blocker, WAIT_MUTEX, "the monitor of");

    if (!monitor)
        return;

    const struct java_thread *owner = jvm_monitor_owner(vm, blocker);
    resource_witness(monitor, blocker->address + vm->at->monitor_owner, 8);
    /* Monitors are reentrant, so an owner that seems to wait has only just entered. */
    if (owner && jvm_read_blocker(vm, owner).address != blocker->address) {
        jvm_add_holder(vm, monitor, owner, "the monitor records it as its owner");
        return;
    }
    monitor->analysis.unknown_party = true;
    if (blocker->owner && !owner)
        monitor->analysis.holder_note =
            vm->heap_readable ? "its owner is on no kernel thread; it may be a virtual thread"
                              : "its owner is recorded in ZGC's heap, which is not read";
}

static void wait_for_class(const struct vm *vm, const struct java_thread *thread,
                           const struct blocker *blocker)
{
    struct resource *class = wait_for_object(thread->thread, WAIT_ONCE, blocker->address, "class");
    const struct java_thread *owner = jvm_thread_at(vm, blocker->owner);

    if (!class)
        return;
    class->name = resource_printf(class, "%s", jvm_class_name(vm, blocker->address) ?: "?");
    class->description = resource_printf(class, "the initialisation of class %s", class->name);
    class->hint = "A thread that uses a class waits until another has run its static initialiser. "
                  "Move the work that needs other classes or threads out of the initialiser.";
    if (owner && owner != thread)
        jvm_add_holder(vm, class, owner, "it is running the class's static initialiser");
    else
        class->analysis.unknown_party = true;
}

static bool is_in_test(const struct thread *thread)
{
    return jvm_has_frame(thread, SIZE_MAX, "org.junit.* junit.framework.* org.testng.*");
}

/* Thread.join is a wait on the Thread, which is notified as it exits. */
static void wait_for_notify(const struct vm *vm, const struct java_thread *thread,
                            const struct blocker *blocker)
{
    enum { JOIN_DEPTH = 4 };
    const struct java_thread *joined =
        jvm_has_frame(thread->thread, JOIN_DEPTH, "java.lang.Thread.join")
            ? jvm_thread_running(vm, blocker->object)
            : NULL;

    if (!joined) {
        jvm_wait_for(vm, thread, blocker, WAIT_CONDVAR, "a notify on");
        return;
    }
    /* Thread.currentThread().join() is how many a server's main method stays alive. */
    if (joined == thread && jvm_has_frame(thread->thread, SIZE_MAX, "*.main") &&
        !is_in_test(thread->thread)) {
        wait_simply(thread->thread, WAIT_CONDVAR, "an interrupt, having joined itself");
        return;
    }

    struct resource *join = wait_for_object(thread->thread, WAIT_JOIN, blocker->address, "thread");
    if (!join)
        return;
    join->name = resource_printf(join, "thread %d", joined->thread->tid);
    join->description = resource_printf(join, "%s to exit", join->name);
    resource_add_holder(join, proven_holder(joined->thread, "it is the thread being joined"));
}

/* Such as a collection. It has an unknown party, so nobody is blamed for a long pause. */
static void wait_for_vm(struct thread *thread)
{
    if (jvm_has_frame(thread, 1, "java.lang.Thread.sleep*")) {
        wait_simply(thread, WAIT_SLEEP, "its sleep to end");
        return;
    }
    wait_simply(thread, WAIT_MUTEX, "the VM, as for a garbage collection");
    thread->wait.resource->analysis.unknown_party = true;
}

/* A test has no idle state. Elsewhere, only a future is known to be a result; see futures.c. */
static enum wait_purpose guess_purpose(const struct thread *thread)
{
    enum { QUEUE_DEPTH = 10 };
    enum wait_kind kind = thread->wait.resource->kind;

    if (wait_kind_is_lock(kind) || kind == WAIT_SLEEP)
        return PURPOSE_UNKNOWN;
    if (is_in_test(thread))
        return AWAITS_RESULT;
    return jvm_has_frame(thread, QUEUE_DEPTH, "java.util.concurrent.*.take* java.util.*.poll*")
               ? AWAITS_WORK
               : PURPOSE_UNKNOWN;
}

/*
 * Before version 24, one waiter for each monitor wakes every second to try again. Since it moves,
 * the kernel cannot vouch that it stayed put, so a cycle needs watching unless it has been asleep.
 */
static void mark_retries(struct thread *thread)
{
    thread->wait.polling = true;
    thread->wait.timed = false;
    thread->wait.resource->analysis.may_change |=
        thread->process->scene->host && !has_slept_a_while(thread->snapshot);
}

bool jvm_recognise_futex(struct thread *thread, const struct futex_wait *futex)
{
    const struct vm *vm = process_vm(thread->process);
    struct java_thread *java = jvm_thread_of(vm, thread);

    if (!java || !thread->managed)
        return false;

    struct blocker blocker = jvm_read_blocker(vm, java);
    java->wait_digest = jvm_blocker_digest(vm, java, &blocker);
    switch (blocker.kind) {
    case BLOCKED_ON_NOTHING:
        return false;
    case BLOCKED_ENTERING:
        wait_to_enter(vm, java, &blocker);
        break;
    case BLOCKED_WAITING:
        wait_for_notify(vm, java, &blocker);
        break;
    case BLOCKED_ON_CLASS:
        wait_for_class(vm, java, &blocker);
        break;
    case BLOCKED_ON_LOCK:
        jvm_wait_for_lock(vm, java, &blocker);
        break;
    case BLOCKED_PARKED:
        jvm_wait_parked(vm, java, &blocker);
        break;
    case BLOCKED_IN_VM:
        if (thread->helper)
            return false;
        wait_for_vm(thread);
        break;
    }
    if (futex->timed && (blocker.kind == BLOCKED_ENTERING || blocker.woken))
        mark_retries(thread);
    /* A safepoint can hold a thread, in a wait with no timeout, on its way out of a timed one. */
    else if (!blocker.woken && jvm_has_frame(thread, 2, "*.LockSupport.parkNanos *.parkUntil"))
        thread->wait.timed = true;
    if (!thread->wait.purpose)
        thread->wait.purpose = guess_purpose(thread);
    return true;
}

bool jvm_is_unchanged(const struct thread *party, const struct memory *fresh)
{
    const struct vm *vm = process_vm(party->process);
    const struct java_thread *java = jvm_thread_of(vm, party);

    if (!java || !java->wait_digest)
        return true;

    struct vm now = *vm;
    now.memory = fresh;
    struct blocker blocker = jvm_read_blocker(&now, java);
    return jvm_blocker_digest(&now, java, &blocker) == java->wait_digest;
}
