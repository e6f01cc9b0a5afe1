/* Leads from a target to the trouble at the other end of its pipe or socket. */
#include "inspector/findings/halted.h"
#include "inspector/findings/passes.h"

static bool has_party_in(const struct thread_list *parties, const struct process *process)
{
    list_each(party, parties)
        if ((*party)->process == process)
            return true;
    return false;
}

static bool has_target(const struct thread_list *parties)
{
    list_each(party, parties)
        if ((*party)->process->target)
            return true;
    return false;
}

/* A hang that involves the process, and would go unreported since no target is in it; or null. */
static const struct suspicion *hang_outside_targets(const struct finding_search *search,
                                                    const struct process *process)
{
    list_each(hang, &search->suspicions)
        if (verdict_is_hang(hang->kind) && !has_target(&hang->culprits) &&
            !has_target(&hang->victims) &&
            (has_party_in(&hang->culprits, process) || has_party_in(&hang->victims, process)))
            return hang;
    return NULL;
}

static void add_peer_lead(struct finding_search *search, struct thread *waiter,
                          const struct process *peer)
{
    struct arena *arena = &search->scene->arena;
    const struct suspicion *hang = hang_outside_targets(search, peer);
    struct thread *halted = hang ? NULL : halted_representative(peer);
    struct suspicion lead = { .lead = LEAD_PEER, .needs_watching = true, .since = INT64_MIN };

    if (hang) {
        lead.peer_hang = arena_copy(arena, hang, sizeof *hang);
        lead.culprits = hang->culprits;
        lead.since = hang->since;
    } else if (halted && !is_traced_by(halted, waiter->process)) {
        lead.halted = true;
        add_culprit(search, &lead, halted);
    } else {
        return;
    }
    list_each(party, &waiter->wait.resource->waiters) {
        search->explained[party_node(*party)] = true;
        list_add(arena, &lead.victims, *party);
    }
    list_add(arena, &search->suspicions, lead);
}

void find_troubled_peers(struct finding_search *search)
{
    bool *tried = arena_array(&search->scene->arena, search->scene->processes.count, bool);

    each_party(party, search->scene) {
        const struct resource *awaited = party->wait.resource;
        if (!party->process->target || !awaited || awaited->awaits_client ||
            (!wait_traits[awaited->kind].is_stream && !awaited->kernel))
            continue;
        list_each(holder, &awaited->analysis.holders) {
            const struct process *peer = scene_process(search->scene, holder->pid);
            if (!peer || peer->target || tried[peer->index] || is_explained(search, party))
                continue;
            tried[peer->index] = true;
            add_peer_lead(search, party, peer);
        }
    }
}
