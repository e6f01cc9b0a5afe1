/* The passes of find_suspicions. findings.c gives their order. */
#pragma once

#include "inspector/findings/graph/search.h"

/* cycles.c: of untimed waits; of waits with timeouts; and two kinds that are only leads. */
void find_deadlocks(struct finding_search *search);
void find_timed_cycles(struct finding_search *search);
void find_open_cycles(struct finding_search *search);
void find_near_cycles(struct finding_search *search);

/* waker_cycles.c: workers that wait for tasks queued behind them; and other cycles, as leads. */
void find_starved_pools(struct finding_search *search);
void find_waker_cycles(struct finding_search *search);

/* halted.c: waits that end in a stopped or frozen party or a zombie; stopped targets, as leads. */
void find_halted(struct finding_search *search);
void find_stopped_targets(struct finding_search *search);

/* kernel_sleepers.c: those that are shown to be stuck; and the rest, as leads. */
void find_stuck_in_kernel(struct finding_search *search);
void find_slow_in_kernel(struct finding_search *search);

/* peers.c: leads to a process outside the targets that is halted or has a hang. */
void find_troubled_peers(struct finding_search *search);

/* abandoned.c: locks whose holder is dead. */
void find_abandoned(struct finding_search *search);

/* closed_world.c: processes that nothing can wake. */
void find_closed_worlds(struct finding_search *search);

/* stalls.c: holders at the end of a chain of locks; and holders that wait for locks themselves. */
void find_stalls(struct finding_search *search);
void find_stalled_rings(struct finding_search *search);

/* idle.c: parties that spin; and, if nothing else was found, that every party sleeps. */
void find_spinners(struct finding_search *search);
void find_sleep(struct finding_search *search);
