/* What the files of this folder share. libc.c gives the order of the recognisers. */
#pragma once

#include "inspector/runtimes/libc/libc.h"
#include "inspector/waits/recognise.h"

struct libc_state {
    enum libc_kind kind;
    struct module *pthread_module; /* before glibc 2.34, which merged it into libc */
    struct module *loader;
    unsigned descriptor_tid; /* see glibc_descriptor_tid; 0 if glibc does not say */
    unsigned condvar_words;  /* their offset in pthread_cond_t; 0 until it is needed */
};

struct libc_state *libc_state(const struct process *process);
/* The offset of the thread id in glibc's struct pthread. */
unsigned glibc_descriptor_tid(const struct process *process);
/* That release changed the rwlock and the condition variable. False in a static program. */
bool glibc_is_before_2_25(const struct process *process);

futex_recogniser recognise_glibc_mutex, recognise_parked_waiter, recognise_glibc_rwlock;
futex_recogniser recognise_glibc_join, recognise_glibc_stdio, recognise_glibc_sync;
futex_recogniser recognise_glibc_internal, recognise_musl;
bool recognise_paused_waiter(struct thread *thread);

/* A pthread_once_t whose initialiser runs. glibc and musl agree on its states. Always true. */
bool wait_for_once(struct thread *thread, uint64_t address);
/* The title and hint for a lock inside glibc, by who waits for it; or null. */
const struct known_lock *find_glibc_lock(const struct thread *thread);

enum ownership libc_ownership(const struct thread *thread, uint64_t lock, enum wait_kind kind);
struct situation libc_situation(const struct thread *thread);

futex_recogniser recognise_libcxx, recognise_qt_rwlock;
