/* What a thread would do if its own wait ended. */
#pragma once

#include "inspector/holders/wakers/wake_walk.h"

struct pending_wakes {
    struct wake_list wakes;
    bool incomplete; /* it calls code that could not be found, which may wake more */
};

/* The awaited objects that it would wake, on any way through the rest of its frames. */
struct pending_wakes find_pending_wakes(struct wake_search *search, const struct thread *thread);

/* Whether it waits for a count to fall, and would then add one to it: it is a full queue's
 * producer. */
bool waits_for_room(struct wake_search *search, const struct thread *thread);
