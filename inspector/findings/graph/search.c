#include "inspector/findings/graph/search.h"

#include <sys/param.h>

bool is_still(const struct thread *thread)
{
    return thread->progress.activity == ACTIVITY_STILL;
}

bool is_blocked(const struct thread *thread)
{
    return thread->wait.resource && (thread->wait.polling || !thread->snapshot->running);
}

struct suspicion *add_suspicion(struct finding_search *search, enum verdict kind,
                                struct thread *culprit)
{
    struct suspicion *suspicion = list_add(
        &search->scene->arena, &search->suspicions,
        (struct suspicion){ .kind = kind, .confidence = CONFIDENCE_PROVEN, .since = INT64_MIN });

    add_culprit(search, suspicion, culprit);
    return suspicion;
}

void add_culprit(struct finding_search *search, struct suspicion *suspicion, struct thread *culprit)
{
    list_add(&search->scene->arena, &suspicion->culprits, culprit);
    suspicion->since = MAX(suspicion->since, culprit->progress.since);
    search->explained[party_node(culprit)] = true;
}

void weigh_holders(struct suspicion *suspicion, const struct resource *resource)
{
    list_each(holder, &resource->analysis.holders)
        suspicion->confidence = MIN(suspicion->confidence, holder->confidence);
    suspicion->needs_watching |=
        resource->analysis.may_change || suspicion->confidence != CONFIDENCE_PROVEN;
}

/* Two idle peers that each listen for the other, with a timeout, are no stall. */
enum thread_role role_if_stuck(const struct thread *thread, const void *context)
{
    (void)context;
    return is_blocked(thread) && is_still(thread) &&
                   !(thread->wait.timed && thread->wait.resource->reads_input)
               ? WAITS
               : GOES_ON;
}

void blame_nobody(struct finding_search *search, struct suspicion *suspicion)
{
    suspicion->holder_unknown = true;
    search->explained[resource_node(suspicion->lock)] = true;
}

bool is_at_or_below(const struct process *process, const struct process *top)
{
    /* It only ends the walk if reused ids make a ring of parents. */
    enum { DEEPEST = 32 };

    for (int depth = 0; process && depth < DEEPEST; depth++) {
        if (process == top)
            return true;
        process = scene_process(process->scene, process->snapshot->parent);
    }
    return false;
}
