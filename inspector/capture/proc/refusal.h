/* Why the kernel will not let us look at a process, and what would be enough to change that. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"

/* One line on why /proc or ptrace refused `tid` with `error_number`, and the narrowest fix. */
const char *explain_refusal(struct arena *arena, pid_t tid, int error_number);

/* What the kernel's access checks look at; see "Ptrace access mode checking" in ptrace(2). */
struct refusal_facts {
    int error_number;

    bool target_visible;
    bool kernel_thread, exiting;
    bool same_user, same_group; /* its real, effective and saved ids all equal ours */
    uid_t user;
    bool dumpable;
    bool has_more_capabilities; /* than we have */
    bool descendant;            /* of ours */
    bool memory_readable;       /* so /proc's checks passed, and only the call itself is barred */
    pid_t tracer;
    const char *tracer_name;

    bool root;
    bool capable;              /* CAP_SYS_PTRACE is in effect */
    bool capability_withheld;  /* it is not even in our bounding set, as in a container */
    bool other_user_namespace; /* ours is not the first, and may not contain the target's */
    bool seccomp;
    bool processes_hidden; /* /proc is mounted with hidepid */
    int yama_level;        /* 0 without Yama */
};

/* The decision alone. */
const char *refusal_describe(struct arena *arena, const struct refusal_facts *facts);
