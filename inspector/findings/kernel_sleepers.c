/* Threads that stay in state D, or in a FUSE request. */
#include <sys/param.h>

#include "base/clock.h"
#include "inspector/findings/halted.h"
#include "inspector/findings/passes.h"

/* The kernel gives a SCSI or NVMe command this long, so a longer sleep is no mere busy disk. */
static const int64_t longest_healthy_kernel_wait = 30 * SECOND;

static const struct kernel_wait *lasting_kernel_wait(const struct thread *party)
{
    return party->wait.resource && is_still(party) ? party->wait.resource->kernel : NULL;
}

static bool is_stuck_in_kernel(const struct thread *party, const struct look_time *when)
{
    const struct kernel_wait *wait = lasting_kernel_wait(party);
    const struct thread_snapshot *snapshot = party->snapshot;
    int64_t since = snapshot->idle_known ? snapshot->idle_since : party->progress.since;

    return wait && (wait->cause == KERNEL_FROZEN_FILE_SYSTEM ||
                    when->now - since >= longest_healthy_kernel_wait);
}

/* Threads that wait for one mount, or else in one function, share a suspicion. */
static void add_kernel_sleepers(struct finding_search *search, bool as_leads)
{
    struct arena *arena = &search->scene->arena;
    struct halt_search halts = begin_halt_search(search);
    struct thread_list sleepers = { 0 };
    struct map positions = { 0 };
    size_t first = search->suspicions.count;

    each_party(party, search->scene) {
        if (!is_explained(search, party) && lasting_kernel_wait(party) &&
            (as_leads || is_stuck_in_kernel(party, search->when))) {
            halts.halted[party->index] = true;
            list_add(arena, &sleepers, party);
        }
    }
    if (!sleepers.count)
        return;
    list_each(party, &sleepers) {
        const struct kernel_wait *wait = lasting_kernel_wait(*party);
        uint64_t key =
            hash_string(wait->device, wait->device || !wait->function ? "" : wait->function);
        const size_t *position = map_get(&positions, key);
        if (!position)
            map_put(arena, &positions, key,
                    arena_copy(arena, &search->suspicions.count, sizeof *position));
        if (position) {
            /* It has stood since its first thread came, however many pile up later. */
            struct suspicion *group = &search->suspicions.items[*position];
            int64_t since = MIN(group->since, (*party)->progress.since);
            add_culprit(search, group, *party);
            group->since = since;
            continue;
        }
        struct suspicion *group =
            add_suspicion(search, as_leads ? VERDICT_HEALTHY : VERDICT_STALLED, *party);
        group->lead = as_leads ? LEAD_KERNEL : LEAD_NONE;
        group->halted = group->needs_watching = true;
        if (wait->cause != KERNEL_FROZEN_FILE_SYSTEM)
            group->confidence = CONFIDENCE_INFERRED;
    }
    build_halt_graph(&halts);
    for (size_t i = first; i < search->suspicions.count; i++)
        list_each(culprit, &search->suspicions.items[i].culprits)
            add_halt_victims(&halts, *culprit, &search->suspicions.items[i]);
}

void find_stuck_in_kernel(struct finding_search *search)
{
    add_kernel_sleepers(search, false);
}

void find_slow_in_kernel(struct finding_search *search)
{
    add_kernel_sleepers(search, true);
}
