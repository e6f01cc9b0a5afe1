/* Tells the calls and the writes that take or release a lock, whichever lock it is. */
#pragma once

#include "base/list.h"
#include "inspector/holders/holds/acquires.h"

struct lock_targets LIST_OF(struct lock_target);

struct lock_event {
    enum {
        EVENT_NONE,
        EVENT_ACQUIRE,
        EVENT_TRY,
        EVENT_RELEASE,
        EVENT_WAIT, /* on a condition: it lets the lock go, and takes it again */
    } kind;
    uint64_t lock; /* 0 if unknown */
    const struct lock_protocol *protocol;
};

/* `awaited` are the ownerless locks whose protocol is known, because someone waits for them. */

/* For a call of `name` with those first two arguments. */
struct lock_event event_of_call(const struct lock_targets *awaited, const char *name,
                                struct value first, struct value second);
/* For an access after `acquires`. `stale` says that the value written comes from memory. */
struct lock_event event_of_access(const struct lock_targets *awaited,
                                  const struct acquires *acquires, const struct memory *memory,
                                  const struct access *access, bool stale);

/* Whether the lock's word shows that nobody has it, whatever the code seemed to do. */
bool is_free_now(const struct acquire *acquire, const struct memory *memory);

/* WAIT_MUTEX or WAIT_RWLOCK for the protocol of an event on such a pthread lock; or WAIT_FUTEX. */
enum wait_kind protocol_kind(const struct lock_protocol *protocol);
