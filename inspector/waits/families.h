/* The families of waits that belong to no runtime, a file each. waits.c gives their order. */
#pragma once

#include "inspector/waits/recognise.h"

/* These two are in locks/. The first is for futex calls that no runtime has recognised. */
futex_recogniser recognise_library_lock;
/* For a thread that runs in a loop on one word. */
bool recognise_spinlock(struct thread *thread, const struct polled_word *word);

/* False unless the thread is in state D or in a FUSE request, whatever its call. */
bool recognise_kernel_wait(struct thread *thread);

/* For other system calls. */
void recognise_descriptor_wait(struct thread *thread);
void recognise_open(struct thread *thread);
void recognise_poll(struct thread *thread);
void recognise_file_lock(struct thread *thread);
void recognise_child_wait(struct thread *thread);

/* Adds whoever has the other end of a pipe or socket. False if that may be anyone. */
bool add_other_ends(struct resource *resource, const struct descriptor *descriptor, bool reading);
