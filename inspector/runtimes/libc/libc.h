/* The C library, glibc or musl: what other runtimes and the findings may ask of it. */
#pragma once

#include "inspector/model/scene.h"

extern const struct runtime libc_runtime;

/* LIBC_STATIC means that no shared libc was found, so it may be either. */
enum libc_kind { LIBC_STATIC, LIBC_GLIBC, LIBC_MUSL };

enum libc_kind process_libc_kind(const struct process *process);
/* Whether it is libc, libpthread or the loader. Always true in a static program. */
bool module_is_libc(const struct process *process, const struct module *module);
/* How many of the thread's innermost frames are in a shared libc. */
size_t thread_libc_depth(const struct thread *thread);

/* The thread whose pthread_t is `descriptor`, or null. */
struct thread *thread_of_descriptor(struct process *process, uint64_t descriptor);
/* Names the holder of a lock that records a pthread_t at `field`. */
void resource_set_owner_descriptor(struct resource *resource, uint64_t field);
/* Makes the thread wait for the exit of `other`, which `word` will show. Always true. */
bool wait_for_exit(struct thread *thread, uint64_t word, const struct thread *other);

/* Whether the thread's futex call is for one of glibc's objects. In a static program, may be. */
bool waits_in_glibc(struct thread *thread);
/* The condition variable that a glibc futex word is part of. */
uint64_t glibc_condvar_address(const struct thread *thread, uint64_t word);
