/* Locks whose holder has exited, or was lost in a fork. */
#include "inspector/findings/passes.h"

static struct thread *first_untimed_waiter(const struct finding_search *search,
                                           const struct resource *resource)
{
    list_each(thread, &resource->waiters)
        if (!(*thread)->wait.timed && !is_explained(search, *thread) && is_blocked(*thread))
            return *thread;
    return NULL;
}

void find_abandoned(struct finding_search *search)
{
    list_each(item, &search->scene->resources) {
        struct resource *lock = *item;
        struct thread *waiter = first_untimed_waiter(search, lock);
        if (lock->analysis.holders.count != 1 || lock->analysis.holders.items[0].alive || !waiter)
            continue;
        struct suspicion weighed = { .confidence = CONFIDENCE_PROVEN };
        weigh_holders(&weighed, lock);
        if (weighed.needs_watching && !is_still(waiter))
            continue;
        struct suspicion *suspicion = add_suspicion(search, VERDICT_ABANDONED, waiter);
        weigh_holders(suspicion, lock);
        suspicion->lock = lock;
        blame_nobody(search, suspicion);
        suspicion->way_out = find_way_out(&suspicion->culprits, false);
        if (suspicion->way_out.kind)
            suspicion->confidence = CONFIDENCE_INFERRED;
    }
}
