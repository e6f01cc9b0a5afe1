/* The passes of find_suspicions about threads that run or tick, and get nowhere. */
#pragma once

#include "inspector/findings/graph/search.h"

/* Empty reads, busy loops, loops that sleep and poll, and loops on trylock. */
void find_loops(struct finding_search *search);
/* What would be a stall, but that the holder or the waiter ticks. */
void find_ticking_stalls(struct finding_search *search);

/*
 * Makes each loop on trylock wait for its mutex, for the report. Call it after all passes: such a
 * loop may let go of its own locks between tries, so no finding may rest on that wait.
 */
void record_tried_mutexes(struct finding_search *search);
