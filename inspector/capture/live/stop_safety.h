/*
 * What a ptrace stop does to a blocked system call. Half of the common ones fail with EINTR or
 * return a short count, so a call counts as harmless only if it is known to restart unchanged.
 */
#pragma once

#include "inspector/capture/host.h"

bool stop_is_harmless(struct host *host, const struct process_snapshot *process,
                      const struct system_call *call);

/*
 * Whether the kernel resumes the call after a stop as restart_syscall. A seccomp filter that does
 * not list that call kills the process for it.
 */
bool resumes_as_restart_syscall(const struct system_call *call);

/* Whether such a call, if it is started again instead, still ends at the same time. */
bool rerun_keeps_deadline(const struct system_call *call);

struct seccomp_state {
    bool confined;    /* also if that cannot be read */
    unsigned filters; /* 0 before Linux 5.9 */
};

/* Allocates nothing, so the tracer may call it. */
struct seccomp_state read_seccomp(pid_t tid);

/* Whether a stop makes calls of this kind fail with EINTR although no signal came. */
bool stop_causes_eintr(enum call_kind kind);
