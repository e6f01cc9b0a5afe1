/* The passes of find_suspicions that give only leads. findings.c gives their order. */
#pragma once

#include "inspector/findings/graph/search.h"

/* parked.c: processes that only a signal could wake. */
void find_parked_leads(struct finding_search *search);
/* crowds.c: workers that pile up deep inside their jobs, while their siblings wait for clients. */
void find_crowds(struct finding_search *search);
/* results.c: parties that wait for a result, while nobody seems to be working on it. */
void find_result_waits(struct finding_search *search);

/* How long the party is known to have been as it is, in nanoseconds. */
int64_t time_waited(const struct thread *party, const struct look_time *when);
