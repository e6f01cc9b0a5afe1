/* Why a party waits: for the result of something that it has asked for, or for more work. */
#pragma once

#include "inspector/model/scene.h"

/* It is blocked on something in memory that nobody holds, such as a condition or a future. */
bool is_sleeper(const struct thread *party);
/* The thread that the process started with, or the task that is on it. */
bool is_main_party(const struct thread *party);

/*
 * What the party's runtime or its family of waits has said. Failing that, what its stack suggests,
 * which healthy programs can belie: use it for leads and for order, never for a verdict.
 */
enum wait_purpose judge_purpose(const struct thread *party);

/* Whether it seems to be running a job for a pool or an event loop. Some idle threads do too. */
bool is_mid_job(const struct thread *party);

/*
 * The sleepers of a process that are most worth a look, in the scene's arena: those that another
 * party joins or needs a lock from; else those in the middle of a job; else the main thread; else
 * all of them. Each comes with the others that wait for the same object.
 */
struct thread_list choose_sleepers(const struct process *process);
