/* Parties that get nowhere though no lock holds them up: they spin, or all of them sleep. */
#include <sys/param.h>

#include "inspector/findings/passes.h"
#include "inspector/findings/progress/progress.h"
#include "inspector/holders/code/poll_loop.h"

/* A waiter can lose every try at a spinlock for seconds, to threads that hold it briefly. */
static bool may_wait_its_turn(const struct thread *spinner, const struct look_time *when)
{
    if (spinner->progress.saw_holder)
        return true;
    if (!spinner->wait.tried_word)
        return false;
    list_each(other, &spinner->process->threads)
        if (*other != spinner && ((*other)->wait.tried_word == spinner->wait.tried_word ||
                                  (!(*other)->progress.spins && is_busy(*other, when))))
            return true;
    return false;
}

void find_spinners(struct finding_search *search)
{
    each_party(thread, search->scene) {
        if (is_explained(search, thread) || !thread->progress.spins ||
            may_wait_its_turn(thread, search->when))
            continue;
        struct suspicion *suspicion = add_suspicion(search, VERDICT_SPINNING, thread);
        suspicion->confidence = CONFIDENCE_INFERRED;
        suspicion->needs_watching = true;
        struct polled_word word;
        if (find_polled_word(thread, &word))
            suspicion->polled_word = word.address;
    }
}

static bool sleeps_for_good(const struct thread *thread)
{
    bool stopped = thread_is_suspended(thread->snapshot);

    /* An idle program does not wait in state D, or for a spinlock. */
    if (thread->wait.resource &&
        (thread->wait.resource->kernel || thread->wait.resource->kind == WAIT_SPINLOCK))
        return false;
    return is_still(thread) && (stopped || (is_blocked(thread) && !thread->wait.timed));
}

static bool has_finding(const struct suspicion_list *suspicions)
{
    list_each(suspicion, suspicions)
        if (!suspicion->lead)
            return true;
    return false;
}

/* Its culprits are the threads that wait for nobody in particular, since the rest wait for them. */
void find_sleep(struct finding_search *search)
{
    struct suspicion sleep = { .kind = VERDICT_ASLEEP,
                               .confidence = CONFIDENCE_PROVEN,
                               .needs_watching = true,
                               .since = INT64_MIN };

    if (has_finding(&search->suspicions))
        return;
    each_party(thread, search->scene)
        if (thread_is_alive(thread) && !thread->helper && !sleeps_for_good(thread))
            return;
    each_party(thread, search->scene) {
        if (!thread_is_alive(thread) || thread->helper)
            continue;
        bool waits_for_someone = thread->wait.resource &&
                                 thread->wait.resource->analysis.holders.count &&
                                 !thread->wait.resource->analysis.unknown_party;
        list_add(&search->scene->arena, waits_for_someone ? &sleep.victims : &sleep.culprits,
                 thread);
        sleep.since = MAX(sleep.since, thread->progress.since);
    }
    if (sleep.culprits.count)
        list_add(&search->scene->arena, &search->suspicions, sleep);
}
