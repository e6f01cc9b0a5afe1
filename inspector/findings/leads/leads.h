/* The passes of find_suspicions that give only leads. findings.c gives their order. */
#pragma once

#include "inspector/findings/graph/search.h"

/* parked.c: processes that only a signal could wake. */
void find_parked_leads(struct finding_search *search);
/* crowds.c: workers that pile up deep inside their jobs, while their siblings wait for clients. */
void find_crowds(struct finding_search *search);
/* results.c: parties that wait for a result, while nobody seems to be working on it. */
void find_result_waits(struct finding_search *search);
/* loops.c: empty reads, busy loops, loops that sleep and poll, and loops on trylock. */
void find_loops(struct finding_search *search);
/* loops.c: what would be a stall, but that the holder or the waiter ticks. */
void find_ticking_stalls(struct finding_search *search);

/*
 * Makes each loop on trylock wait for its mutex, for the report. Call it after all passes: such a
 * loop may let go of its own locks between tries, so no finding may rest on that wait.
 */
void record_tried_mutexes(struct finding_search *search);

/* How long the party is known to have been as it is, in nanoseconds. */
int64_t time_waited(const struct thread *party, const struct look_time *when);
