/*
 * The families of waits, a file each. A recogniser returns true once it has given the thread a
 * wait. It goes by the system call, and confirms by the object and the frames: memory that merely
 * looks like a lock is not one.
 */
#pragma once

#include <linux/futex.h>

#include "inspector/holders/poll_loop.h"
#include "inspector/model/resource.h"
#include "inspector/runtimes/runtimes.h"

/* How many of the innermost frames can belong to a wait's own implementation. */
enum { WAIT_DEPTH = 6 };

typedef bool futex_recogniser(struct thread *thread, const struct futex_wait *futex);

/* For futex calls that libc makes for itself. */
futex_recogniser recognise_glibc_mutex, recognise_parked_waiter;
futex_recogniser recognise_glibc_rwlock, recognise_glibc_join;
futex_recogniser recognise_glibc_stdio, recognise_glibc_sync, recognise_glibc_internal;
futex_recogniser recognise_musl, recognise_gil_waiter, recognise_python_lock,
    recognise_llvm_barrier;
/* For all others. */
futex_recogniser recognise_sanitizer, recognise_cxx, recognise_rust, recognise_abseil;
futex_recogniser recognise_glib, recognise_openmp, recognise_handmade_lock;

/* For a thread that runs in a loop on one word. */
bool recognise_sanitizer_spin(struct thread *thread, const struct polled_word *word);
bool recognise_spinlock(struct thread *thread, const struct polled_word *word);

/* For one whose timeout has just run out. On a busy machine it waits there long for a CPU. */
bool recognise_woken_gil_waiter(struct thread *thread);

/* For other system calls. */
bool recognise_paused_waiter(struct thread *thread);
void recognise_descriptor_wait(struct thread *thread);
void recognise_open(struct thread *thread);
void recognise_poll(struct thread *thread);
void recognise_file_lock(struct thread *thread);
void recognise_child_wait(struct thread *thread);

/* Shared between families. */

/* A wait for `other` to exit. */
bool wait_for_exit(struct thread *thread, uint64_t word, const struct thread *other);
/* A pthread_once_t whose initialiser runs. glibc and musl agree on its states. */
bool wait_for_once(struct thread *thread, uint64_t address);
/* The condition variable that a glibc futex word is part of. */
uint64_t glibc_condvar_address(const struct thread *thread, uint64_t word);
/* The title and hint for a lock inside glibc, by who waits for it; or null. */
const struct known_lock *find_glibc_lock(const struct thread *thread);
/* Whether the frame that called into libc is CPython's. */
bool is_called_by_python(const struct thread *thread);
/* Adds whoever has the other end of a pipe or socket. False if that may be anyone. */
bool add_other_ends(struct resource *resource, const struct descriptor *descriptor, bool reading);

struct address_list LIST_OF(uint64_t);
/* The aligned, mapped addresses in the registers and stack slots of the first `depth` frames. */
struct address_list addresses_in_frames(struct thread *thread, size_t depth);
