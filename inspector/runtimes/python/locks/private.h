/* What the files of this folder share. */
#pragma once

#include "base/strings.h"
#include "inspector/runtimes/libc/libc.h"
#include "inspector/runtimes/python/locks/locks.h"
#include "inspector/runtimes/python/objects/process.h"
#include "inspector/waits/recognise.h"

/* Patterns for python_is. */
#define PLAIN_LOCK "_thread.lock"
#define REENTRANT_LOCK "_thread.RLock"
#define PROCESS_LOCK "_multiprocessing.SemLock"
#define SIMPLE_QUEUE "_queue.SimpleQueue"
#define ANY_LOCK PLAIN_LOCK " " REENTRANT_LOCK " " PROCESS_LOCK

/* A thread that sleeps on a semaphore for its Python code. */
struct sleeper {
    struct thread *thread;
    struct python *python;
    struct python_frames frames; /* never empty */
    uint64_t semaphore;
    uint64_t parked_on; /* from 3.13, the byte that it waits to see changed; else 0 */
    uint64_t object;    /* the lock or SimpleQueue that either belongs to; or 0 */
};

/* Whether the frame that called into libc is CPython's. */
bool is_called_by_python(const struct thread *thread);
/* Whether the frame exists, and fits both lists of patterns; see string_matches. */
bool frame_is(const struct python_frames *frames, size_t index, const char *files,
              const char *functions);
/* Its `self`. */
uint64_t frame_self(struct python *python, const struct python_frame *frame);
/* If the frames are those of a threading.Timer, its function; else 0. */
uint64_t timer_callback(struct python *python, const struct python_frames *frames);
/* `line` of `frame`, which is at `index`; but for library code, the user's line that led there. */
struct source_site user_site(struct python *python, const struct python_frames *frames,
                             size_t index, const struct python_frame *frame, int line);
/* The party as one whose frame at `index` is the evidence. */
struct holder frame_holder(const struct thread *party, size_t index, const char *evidence,
                           struct source_site site);

/* Each of these returns true once it has given the thread a wait. */
futex_recogniser recognise_gil_waiter;
/* For a file's lock, and for versions whose objects we cannot read. */
futex_recogniser recognise_by_native_frames;
bool recognise_join(const struct sleeper *sleeper);
bool recognise_import(const struct sleeper *sleeper);
bool recognise_condition(const struct sleeper *sleeper);
bool recognise_lock(const struct sleeper *sleeper);
/* `caller` is the index of the frame that waits on a Condition or an Event. */
bool recognise_future(const struct sleeper *sleeper, size_t caller);

/* Lists the threads whose frames will call one of `methods`, a literal, on the object. */
void add_wakers(struct resource *resource, uint64_t object, const char *methods,
                const char *evidence);

/* What a wait is for; see purposes.c. */
bool is_in_test(const struct thread *thread);
/* Whether it waits as the loop of a server or of a worker does. */
bool may_serve(const struct thread *thread);
/* Whether it sleeps, with no timeout, until another thread of its process acts. */
bool awaits_own_process(const struct thread *thread);
/* A `conclude` for a wait that idle programs have too, unless nothing is left to end it. */
void mark_if_alone(struct resource *resource);
/* Takes back AWAITS_RESULT, except in a test. */
void unmark_waiters(const struct resource *resource);
/* Each is a `conclude` that does so if the result is only slow in coming. */
void unmark_if_pool_works(struct resource *resource);
void unmark_if_waker_sleeps(struct resource *resource);
