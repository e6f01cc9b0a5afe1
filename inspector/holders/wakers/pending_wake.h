/* What a thread would do if its own wait ended. */
#pragma once

#include "inspector/holders/wakers/wake_walk.h"

/* The awaited objects that it would wake, on any way through the rest of its frames. */
struct wake_list find_pending_wakes(struct wake_search *search, const struct thread *thread);

/* Whether it waits for a count to fall, and would then add one to it: it is a full queue's
 * producer. */
bool waits_for_room(struct wake_search *search, const struct thread *thread);
