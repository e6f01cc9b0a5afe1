/* The wording of starved pools and of cycles through wakers. */
#pragma once

#include "inspector/findings/graph/suspicion.h"

typedef const char *party_namer(const struct thread *party, struct arena *arena);

static inline bool rests_on_wakers(const struct suspicion *finding)
{
    if (finding->all_parked && finding->is_cycle)
        list_each(party, &finding->culprits)
            if (!(*party)->wait.resource->analysis.holders.count)
                return true;
    return finding->is_starved_pool || finding->lead == LEAD_WAKER_CYCLE;
}

const char *summarise_wakers(const struct suspicion *finding, party_namer *who,
                             struct arena *arena);
const char *hint_for_wakers(const struct suspicion *finding);
