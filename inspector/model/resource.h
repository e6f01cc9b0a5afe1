/* How a family of waits records what a thread waits for, and who holds it. */
#pragma once

#include "inspector/holders/infer.h"
#include "inspector/model/scene.h"

/*
 * Makes the thread wait for its process's resource of that kind and `key`. Returns the resource if
 * it is new, for the caller to describe, and null if another waiter has done so already.
 */
struct resource *wait_for(struct thread *thread, enum wait_kind kind, uint64_t key);
/* The same for an object in memory, which will get its name from `address`. */
struct resource *wait_for_object(struct thread *thread, enum wait_kind kind, uint64_t address,
                                 const char *noun);
/* The same for a wait with nothing more to say than `description`. Always true. */
bool wait_simply(struct thread *thread, enum wait_kind kind, const char *description);
/* The same for an object that nobody holds. Always true. */
bool wait_for_unheld(struct thread *thread, enum wait_kind kind, uint64_t address,
                     const char *noun);

void join_waiters(struct thread *thread, struct resource *resource);

/*
 * Whether the two are one lock. Each process has its own resource for a lock that is shared, and so
 * do an rwlock's waiters that are behind a queued writer.
 */
bool resources_are_one_lock(const struct resource *a, const struct resource *b);

const char *resource_printf(const struct resource *resource, const char *format, ...) PRINTF(2, 3);
/* Gives it a name that is a description too: "the loader lock". */
void resource_entitle(struct resource *resource, const char *title);
/* Remembers a word that must not change if the holders are to stand. */
void resource_witness(struct resource *resource, uint64_t address, unsigned size);

struct report_holder proven_holder(const struct thread *thread, const char *evidence);
struct report_holder inferred_holder(const struct thread *thread, const char *evidence);
void resource_add_holder(struct resource *resource, struct report_holder holder);
/* Any thread of that process. One that we never inspect becomes an unknown party instead. */
void resource_add_process(struct resource *resource, pid_t pid, const char *evidence);
/* The lock records this thread id, as the target knows it, in the 32 bits at `field`. */
void resource_set_owner(struct resource *resource, uint32_t inner_tid, uint64_t field);
/* The lock records a pthread_t at `field`. */
void resource_set_owner_descriptor(struct resource *resource, uint64_t field);
/*
 * Has the holders inferred. The lock is exclusive, and its object is the resource's address.
 * `word` becomes the witness, unless there is one.
 */
struct ownerless_lock *resource_set_ownerless(struct resource *resource, uint64_t word,
                                              const struct lock_protocol *protocol);
/* A `prepare` for the waiters of an rwlock that are behind a writer, which waits for its readers.
 */
void blame_queued_writer(struct resource *resource);

/* Each gives 0 for memory that cannot be read. */
uint32_t peek32(const struct thread *thread, uint64_t address);
uint64_t peek64(const struct thread *thread, uint64_t address);

/* A row of a table that names locks by the functions that wait for them. */
struct known_lock {
    const char *frames; /* for thread_find_frame */
    const char *title, *hint;
};

/* The row whose frames are innermost on the thread's stack, or null. The last row has no frames. */
const struct known_lock *find_known_lock(const struct thread *thread, size_t depth,
                                         const struct known_lock *table);
