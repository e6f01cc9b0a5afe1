/* Turns the scene and its findings into a report, with the names and words that people read. */
#pragma once

#include "inspector/findings/findings.h"

struct explain_request {
    struct scene *scene;
    const struct suspicion_list *findings;
    const struct look_time *when;
    bool all_arguments; /* for every party, and not only the culprits */
    /* Optional. It is called now and then, and cancels the work by returning false. */
    bool (*progress)(void *context, const char *activity, size_t done, size_t total);
    void *progress_context;
};

/* False if it was cancelled; `ret` must be deinitialised either way. */
bool explain(const struct explain_request *request, struct report *ret);

/* The parts, by file. Their text goes to `arena`. */

/*
 * Gives every resource its name and description, and every hold its name. A lock has one name,
 * which no other lock of its process has. This reads DWARF, so it is left until last.
 */
void name_resources(struct scene *scene);
/* After that: the lock at `address`, if someone waits for it and it has a name; or null. */
const struct resource *find_named_lock(const struct process *process, uint64_t address);

/*
 * Resolves a party's stacks to functions and lines, and splices them into one. `strings` remembers
 * what has been copied to `arena`; it starts out empty.
 */
struct report_stack explain_stack(const struct thread *party, struct arena *arena,
                                  struct map *strings);

/* The user's own function, file and line at a site; or null if nothing is known. */
const struct report_frame *explain_site(const struct process *process,
                                        const struct source_site *site, struct arena *arena);
void explain_arguments(struct thread *thread, struct arena *arena, struct report_thread *ret);

struct report_holder_list explain_holders(const struct process *waiter,
                                          const struct holder_list *holders, struct arena *arena);
/* Appends the party's holds. The resources must have their names. */
void explain_holds(const struct thread *party, struct arena *arena, struct report_thread *ret);

/* The name that a runtime knows a kernel thread by; or null. */
const char *find_runtime_name(const struct thread *thread, struct arena *arena);

/* As strace would show it, with the lock's name for its address; null if it is in none. */
const char *explain_call(const struct thread *thread, struct arena *arena);

/* What the thread is in the middle of, if that is out of the ordinary. */
struct situation explain_situation(const struct thread *thread);

struct report_finding explain_finding(const struct suspicion *finding, struct arena *arena);
