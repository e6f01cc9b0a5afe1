/* The families of waits that belong to no runtime, a file each. waits.c gives their order. */
#pragma once

#include "inspector/waits/recognise.h"

/* For futex calls that no runtime has recognised. */
futex_recogniser recognise_cxx, recognise_rust, recognise_abseil;
futex_recogniser recognise_glib, recognise_openmp, recognise_handmade_lock;
/* For a futex call inside glibc, whose function was called from the module `caller`. */
bool recognise_llvm_barrier(struct thread *thread, const struct futex_wait *futex,
                            const struct module *caller);

/* For a thread that runs in a loop on one word. */
bool recognise_spinlock(struct thread *thread, const struct polled_word *word);
/* The same when the word is known to be a spinlock, which holds 0 or else 1 when it is free. */
bool wait_for_spinlock(struct thread *thread, const struct polled_word *word, bool is_free_at_one);

/* For other system calls. */
void recognise_descriptor_wait(struct thread *thread);
void recognise_open(struct thread *thread);
void recognise_poll(struct thread *thread);
void recognise_file_lock(struct thread *thread);
void recognise_child_wait(struct thread *thread);

/* Adds whoever has the other end of a pipe or socket. False if that may be anyone. */
bool add_other_ends(struct resource *resource, const struct descriptor *descriptor, bool reading);
