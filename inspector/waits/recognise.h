/*
 * What a recogniser of waits needs, whether it is in this folder or in a runtime's. A recogniser
 * returns true once it has given the thread a wait. It goes by the system call, and confirms by the
 * object and the frames: memory that merely looks like a lock is not one.
 */
#pragma once

#include <linux/futex.h>

#include "inspector/holders/code/poll_loop.h"
#include "inspector/holders/infer.h"
#include "inspector/model/resource.h"
#include "inspector/model/thread_stack.h"

typedef bool futex_recogniser(struct thread *thread, const struct futex_wait *futex);

/* Tries each of a null-terminated list, until one returns true. */
bool try_families(futex_recogniser *const *families, struct thread *thread,
                  const struct futex_wait *futex);

/*
 * Marks the resource as a lock that records no owner, so that its holders will be inferred. The
 * result describes an exclusive lock at the resource's address, and the caller may adjust it.
 * `word` becomes the witness, unless there is one.
 */
struct ownerless_lock *resource_set_ownerless(struct resource *resource, uint64_t word,
                                              const struct lock_protocol *protocol);
/* A `prepare` for an rwlock's waiters that are behind a writer who waits for the readers. */
void blame_queued_writer(struct resource *resource);

/* A row of a table that names locks by the functions that wait for them. */
struct known_lock {
    const char *frames; /* for thread_find_frame */
    const char *title, *hint;
};

/* The row whose frames are innermost on the thread's stack, or null. The last row has no frames. */
const struct known_lock *find_known_lock(const struct thread *thread, size_t depth,
                                         const struct known_lock *table);

struct address_list LIST_OF(uint64_t);
/* The mapped addresses in the registers and stack slots of the first `depth` frames. */
struct address_list pointers_in_frames(struct thread *thread, size_t depth);
/* Only those that are aligned to 8 bytes. */
struct address_list addresses_in_frames(struct thread *thread, size_t depth);
bool has_address(const struct address_list *list, uint64_t address);
