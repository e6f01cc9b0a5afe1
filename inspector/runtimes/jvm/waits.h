/* What Java threads wait for, and who holds it. */
#pragma once

#include "inspector/runtimes/jvm/vm.h"

/* blocker.c */

/* What the VM's records say that a thread is blocked on. */
struct blocker {
    enum {
        BLOCKED_ON_NOTHING, /* that Java knows of: it runs, or is in native code */
        BLOCKED_ENTERING,   /* a monitor, for the first time or after Object.wait */
        BLOCKED_WAITING,    /* in Object.wait */
        BLOCKED_ON_CLASS,   /* which another thread is initialising */
        BLOCKED_ON_LOCK,    /* a synchronizer of java.util.concurrent that can have an owner */
        BLOCKED_PARKED,     /* on anything else */
        BLOCKED_IN_VM,
    } kind;
    uint64_t address; /* of the ObjectMonitor or the class, which never move; or of the object */
    uint64_t object;
    uint64_t owner; /* as recorded: a monitor's word, a class's JavaThread, a lock's Thread */
    bool woken;     /* it has been notified or signalled, so its timeout is no way out */
};

struct blocker jvm_read_blocker(const struct vm *vm, const struct java_thread *thread);
/* Never 0. It differs if the thread has another blocker, owner or innermost frame. */
uint64_t jvm_blocker_digest(const struct vm *vm, const struct java_thread *thread,
                            const struct blocker *blocker);
/* Null if the monitor is free, or if its owner is none of the threads that we know. */
struct java_thread *jvm_monitor_owner(const struct vm *vm, const struct blocker *blocker);

/* holds.c */

/* "Bank.ledger (Object)" if a class on the thread's stack has it in a static field; or "Object". */
const char *jvm_name_object(const struct vm *vm, const struct java_thread *thread, uint64_t object);
/* Makes the thread a holder of the lock, and fills in its `holds`. */
void jvm_add_holder(const struct vm *vm, struct resource *lock, const struct java_thread *owner,
                    const char *evidence);

/* concurrent.c. Each gives the thread a wait. */

void jvm_wait_for_lock(const struct vm *vm, const struct java_thread *thread,
                       const struct blocker *blocker);
void jvm_wait_parked(const struct vm *vm, const struct java_thread *thread,
                     const struct blocker *blocker);

/* futures.c */

/* False if the thread is parked on no future. */
bool jvm_wait_for_future(const struct vm *vm, const struct java_thread *thread, uint64_t blocker);

/* waits.c */

/* As wait_for_object, and names a new resource after the blocker's object. */
struct resource *jvm_wait_for(const struct vm *vm, const struct java_thread *thread,
                              const struct blocker *blocker, enum wait_kind kind, const char *noun);
/* As the hooks `recognise_futex` and `is_unchanged`. */
bool jvm_recognise_futex(struct thread *thread, const struct futex_wait *futex);
bool jvm_is_unchanged(const struct thread *party, const struct memory *fresh);
