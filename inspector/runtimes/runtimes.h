/* The libraries in a process whose insides we know, and questions about a thread's frames in them.
 */
#pragma once

#include "inspector/model/scene.h"

/* Fills `process->runtimes` by what its modules export and contain, never by their files' names. */
void find_runtimes(struct process *process);

/* The innermost of the thread's first `depth` frames that fits `patterns`, a literal; or NO_FRAME.
 */
int thread_find_frame(const struct thread *thread, size_t depth, const char *patterns);

static inline bool thread_has_frame(const struct thread *thread, size_t depth, const char *patterns)
{
    return thread_find_frame(thread, depth, patterns) != NO_FRAME;
}

/* Each gives null if it is unknown, or there is no such frame. */
const char *thread_function(const struct thread *thread, size_t index);
struct module *thread_module(const struct thread *thread, size_t index);

/* Whether it is libc, libpthread or the loader. Always true in a static program. */
bool module_is_libc(const struct process *process, const struct module *module);
/* That release gave the rwlock and the condition variable new layouts. False in a static program.
 */
bool glibc_is_before_2_25(const struct process *process);
/* How many of the thread's innermost frames are in a shared libc. */
size_t thread_libc_depth(const struct thread *thread);

/* The thread whose pthread_t is `descriptor`, or null. */
struct thread *thread_of_descriptor(struct process *process, uint64_t descriptor);

/* Whether it is one of a runtime's own threads, which tick in a hung process too. */
bool is_helper_thread(const struct thread *thread);
