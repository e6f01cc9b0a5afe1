/* Waiting and output that cannot hang the job. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/attributes.h"

#define NEVER INT64_MAX

/* `start + duration`, where a duration of 0, or an enormous one, never ends. */
int64_t deadline_after(int64_t start, int64_t duration);

/* Takes one of the blocked `signals`, or returns 0 at the deadline. `info_ret` may be null. */
int await_signal(const sigset_t *signals, int64_t deadline, siginfo_t *info_ret);

/* Writes one short line to stderr, unless stderr is full. */
void say(const char *format, ...) PRINTF(1, 2);

/*
 * Forks a process for work that may crash or block. Returns true in the child, which must end with
 * exit_forked_child(). Returns false in the caller, once the child has ended or been killed.
 */
bool fork_with_deadline(const char *work, int64_t deadline);
_Noreturn void exit_forked_child(void);
