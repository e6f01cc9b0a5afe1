#include "inspector/holders/holds/lock_events.h"

#include "base/strings.h"

static bool never_by_a_write(uint64_t before, uint64_t after)
{
    (void)before;
    (void)after;
    return false;
}

#define CALLS(acquire, release)                                                                    \
    {                                                                                              \
        .size = 4, .releases = never_by_a_write, .acquire_calls = (acquire),                       \
        .release_calls = (release)                                                                 \
    }

enum { PTHREAD_MUTEX, PTHREAD_RWLOCK, PTHREAD_SPINLOCK };

/* Other locks are seen by what their code does: it calls one of these, or writes the word. */
static const struct lock_protocol by_name[] = {
    [PTHREAD_MUTEX] = CALLS("*pthread_mutex_*lock mtx_*lock", "*pthread_mutex_unlock mtx_unlock"),
    [PTHREAD_RWLOCK] = CALLS("*pthread_rwlock_*lock", "*pthread_rwlock_unlock"),
    [PTHREAD_SPINLOCK] = CALLS("*pthread_spin_*lock", "*pthread_spin_unlock"),
    CALLS("absl::*Mutex::*Lock absl::*Mutex::*Lock(* absl::*Mutex::lock*",
          "absl::*Mutex::*Unlock absl::*Mutex::*Unlock(* absl::*Mutex::unlock*"),
};

static const struct lock_protocol flags[] = {
    { .size = 1, .releases = releases_to_zero, .when_held = { 1 } },
    { .size = 4, .releases = releases_to_zero, .when_held = { 1 } },
};

static uint64_t address_of(struct value value)
{
    return value.known ? value.bits : 0;
}

static struct lock_event match_call(const struct lock_protocol *protocol, const char *name,
                                    uint64_t lock)
{
    if (protocol->release_calls && string_matches(name, protocol->release_calls))
        return (struct lock_event){ EVENT_RELEASE, lock, protocol };
    if (!protocol->acquire_calls || !string_matches(name, protocol->acquire_calls))
        return (struct lock_event){ EVENT_NONE, 0, NULL };
    return (struct lock_event){ string_matches(name, "*try* *Try* *timed* *_clock*")
                                    ? EVENT_TRY
                                    : EVENT_ACQUIRE,
                                lock, protocol };
}

struct lock_event event_of_call(const struct lock_targets *awaited, const char *name,
                                struct value first, struct value second)
{
    struct lock_event event = { EVENT_NONE, 0, NULL };

    if (string_matches(name, "*pthread_cond_*wait cnd_*wait g_cond_wait* absl::*CondVar::Wait*"))
        return (struct lock_event){ EVENT_WAIT, address_of(second), NULL };
    if (string_matches(name, "absl::*Mutex::Await*"))
        return (struct lock_event){ EVENT_WAIT, address_of(first), NULL };
    for (size_t i = 0; !event.kind && i < COUNT_OF(by_name); i++)
        event = match_call(&by_name[i], name, address_of(first));
    list_each(target, awaited)
        if (!event.kind)
            event = match_call(target->protocol, name, address_of(first));
    return event;
}

static bool releases_awaited(const struct lock_target *target, const struct memory *memory,
                             const struct access *access, bool stale)
{
    enum lock_write write = classify_lock_write(target, memory, access);

    /* A decrement and an exchange can write the same, but only the first depends on the word. */
    return write == WRITE_RELEASES || (write == WRITE_UNDECIDED && stale);
}

struct lock_event event_of_access(const struct lock_targets *awaited,
                                  const struct acquires *acquires, const struct memory *memory,
                                  const struct access *access, bool stale)
{
    struct lock_event event = { EVENT_NONE, access->address, NULL };
    bool atomic = access->kind == ACCESS_ATOMIC;

    if (access->kind < ACCESS_STORE)
        return event;
    list_each(target, awaited) {
        if (!writes_lock_word(target, access))
            continue;
        event = (struct lock_event){ EVENT_NONE, target->object, target->protocol };
        if (releases_awaited(target, memory, access, stale))
            event.kind = EVENT_RELEASE;
        else if (atomic)
            event.kind = EVENT_ACQUIRE;
        return event;
    }

    /* Nearly every lock is 0 when free, and is taken by an atomic write of 1. */
    const struct acquire *held = acquires_find(acquires, access->address);
    if (access->written.known && !access->written.bits && held) {
        event.kind = EVENT_RELEASE;
    } else if (atomic && access->written.known && access->written.bits == 1 &&
               (access->expected.known ? !access->expected.bits : !stale)) {
        event.kind = EVENT_ACQUIRE;
        event.protocol = &flags[access->size >= 4];
    }
    return event;
}

bool is_free_now(const struct acquire *acquire, const struct memory *memory)
{
    const struct lock_protocol *protocol = acquire->protocol;
    uint64_t word;

    /* On x86_64, glibc's spinlock is 0 when it is held. */
    return protocol != &by_name[PTHREAD_SPINLOCK] &&
           memory_read_sized(memory, acquire->lock, protocol->size, &word) &&
           word == protocol->when_free;
}

enum wait_kind protocol_kind(const struct lock_protocol *protocol)
{
    if (protocol == &by_name[PTHREAD_MUTEX])
        return WAIT_MUTEX;
    return protocol == &by_name[PTHREAD_RWLOCK] ? WAIT_RWLOCK : WAIT_FUTEX;
}
