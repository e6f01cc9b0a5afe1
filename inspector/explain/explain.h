/* Turns the scene and its findings into a report, with the names and words that people read. */
#pragma once

#include "inspector/driver/process_set.h"
#include "inspector/findings/findings.h"

/* False if it was cancelled; `ret` must be deinitialised either way. */
bool explain(struct process_set *set, const struct suspicion_list *findings,
             const struct look_time *when, struct report *ret);

/* The parts, by file. Their text goes to `arena`. */

/* Gives every resource its name and description. This reads DWARF, so it is left until last. */
void name_resources(struct scene *scene);

/* Resolves a chain to functions and lines. */
struct report_stack explain_stack(struct process *process, const struct stack *stack,
                                  struct arena *arena, struct map *strings);
void explain_arguments(struct thread *thread, struct arena *arena, struct report_thread *ret);

/* As strace would show it, with the lock's name for its address; null if it is in none. */
const char *explain_call(const struct thread *thread, struct arena *arena);

/* What the thread is in the middle of, if that is out of the ordinary. */
struct situation explain_situation(const struct thread *thread);

struct report_finding explain_finding(const struct suspicion *finding, struct arena *arena);
