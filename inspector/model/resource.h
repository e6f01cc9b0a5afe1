/* How a family of waits records what a thread waits for, and who holds it. */
#pragma once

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
/* Remembers a word whose change would show that the holders are out of date. */
void resource_witness(struct resource *resource, uint64_t address, unsigned size);

struct holder proven_holder(const struct thread *thread, const char *evidence);
struct holder inferred_holder(const struct thread *thread, const char *evidence);
void resource_add_holder(struct resource *resource, struct holder holder);
/* Any thread of that process. One that we never inspect becomes an unknown party instead. */
void resource_add_process(struct resource *resource, pid_t pid, const char *evidence);
/* The lock records this thread id, as the target knows it, in the 32 bits at `field`. */
void resource_set_owner(struct resource *resource, uint32_t inner_tid, uint64_t field);

/*
 * The wait ends when a task is run that is still in a pool's queue. `workers` are all of that
 * pool's, and must last for the look. `site` is where the task would end the wait, if that is
 * known.
 */
void resource_queue_behind(struct resource *resource, const struct thread_list *workers,
                           struct source_site site);

/* Each gives 0 for memory that cannot be read. */
uint32_t peek32(const struct thread *thread, uint64_t address);
uint64_t peek64(const struct thread *thread, uint64_t address);
