/* What the parts of a report are called in prose. The results still need escaping. */
#pragma once

#include "inspector/report/report.h"

/* The function without its parameter list; failing that, what frame_address() gives. */
const char *frame_name(struct arena *arena, const struct report_frame *frame);
/* The same, with "<...>" for the arguments of templates, and no "operator()" after a lambda. */
const char *frame_brief_name(struct arena *arena, const struct report_frame *frame);
/* "libc.so.6+0x8612b", or the pc for code in no file, or "python" for a frame with no pc. */
const char *frame_address(struct arena *arena, const struct report_frame *frame);
/* "pool.c:52"; empty if the file is unknown. */
const char *frame_source(struct arena *arena, const struct report_frame *frame);
/* "spawn_workers at pool.c:52" */
const char *frame_place(struct arena *arena, const struct report_frame *frame);
/* Its thread library, its loader and the vDSO count too. */
bool frame_in_libc(const struct report_frame *frame);

/* The outermost frame of a call such as MPI_Barrier, or null. */
const struct report_frame *stack_mpi_call(const struct report_stack *stack);
/*
 * The innermost of the frames that are likeliest to be the user's own code, or null. Code outside
 * packages comes first, and then code with a source line. An MPI call and all inside it never
 * count.
 */
const struct report_frame *stack_own_frame(const struct report_stack *stack);
/* That frame, or else the innermost named one, outside libc if any is. Null for an empty stack. */
const struct report_frame *stack_telling_frame(const struct report_stack *stack);

/* The name that its runtime has for it, or else the kernel's; or null. */
const char *thread_name(const struct report_thread *thread);
/* "3 threads", "2 tasks" or "1 thread and 2 tasks" */
const char *count_parties(struct arena *arena, size_t threads, size_t tasks);
/* Both give "creator (4831)", or "main.left (task 7)". */
const char *party_label(struct arena *arena, const char *name, pid_t tid, int64_t task);
const char *thread_label(struct arena *arena, const struct report_thread *thread);
/* What a server has written over its command line, "postgres: ann shop UPDATE waiting"; or null. */
const char *process_title(const struct report_process *process);
/* Without the spaces that pad it, and cut if it is very long. */
const char *title_brief(struct arena *arena, const char *title);
/* Equal for titles that differ only in numbers, such as a client's port. `title` may be null. */
uint64_t hash_title(uint64_t key, const char *title);
/* "4821 (./server)" */
const char *process_label(struct arena *arena, const struct report_process *process);
/* To follow "waits for". Never null. */
const char *wait_object(const struct report_wait *wait);
/* "14m", rounded down, since it is used for lower bounds. */
const char *seconds_brief(struct arena *arena, double seconds);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}
