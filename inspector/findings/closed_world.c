/* Processes that nothing can wake: every party is parked, and nothing outside can reach them. */
#include "inspector/findings/leads/parked.h"
#include "inspector/findings/leads/purpose.h"
#include "inspector/findings/passes.h"

static enum thread_role role_if_inside(const struct thread *party, const void *process)
{
    return party->process == process && !party->helper && party->wait.resource ? WAITS : GOES_ON;
}

/* With every other way out excluded, a waker is as good as a holder. */
static bool link_holders_and_wakers(struct graph *graph, const struct resource *resource,
                                    const void *context)
{
    const struct scene *scene = resource->process->scene;
    bool linked = false;

    if (resource->analysis.holders.count)
        return link_holders(graph, resource, context);
    list_each(waker, &resource->analysis.wakers) {
        const struct thread *party = holder_party(scene, waker);
        if (party && party->wait.resource != resource) {
            graph_add_edge(graph, resource_node(resource), party_node(party));
            linked = true;
        }
    }
    return !linked;
}

/* The parties of the process's first cycle through wakers, in its order from a sleeper; or none. */
static struct thread_list find_waker_cycle(struct process *process)
{
    struct thread_list members = { 0 };
    struct wait_graph waits;

    wait_graph_init(&waits, process->scene,
                    &(struct graph_rules){ role_if_inside, link_holders_and_wakers, process });
    struct knot_list knots = graph_find_knots(&waits.graph, waits.released);
    if (!knots.count)
        return members;

    const struct node_numbers *knot = knots.items;
    for (size_t i = 0; i < 2 * knot->count; i++) {
        struct thread *party = waits.party_at[knot->items[i % knot->count]];
        if (members.count && party == members.items[0])
            break;
        if (party && (members.count || is_sleeper(party)))
            list_add(&process->scene->arena, &members, party);
    }
    return members;
}

/* Those that wait for a lock which, as their runtime says, nobody will release. */
static struct thread_list list_forgotten(const struct process *process)
{
    struct thread_list waiters = { 0 };

    list_each(party, &process->parties) {
        const struct resource *lock = (*party)->wait.resource;
        if (lock && wait_kind_is_lock(lock->kind) && !lock->analysis.holders.count &&
            (*party)->wait.purpose == AWAITS_RESULT)
            list_add(&process->scene->arena, &waiters, *party);
    }
    return waiters;
}

/* A cycle of tasks rests on inferred holders. If nothing at all can run, the hang does not. */
static void prove_task_cycles(struct finding_search *search)
{
    const struct process *judged = NULL;
    bool parked = false;

    list_each(cycle, &search->suspicions) {
        const struct thread *first = cycle->culprits.items[0];
        if (cycle->kind != VERDICT_DEADLOCK || cycle->confidence == CONFIDENCE_PROVEN ||
            !first->task || cycle->way_out.kind)
            continue;
        if (first->process != judged)
            parked = judge_parking(first->process).kind == PARKED_FOR_GOOD;
        judged = first->process;
        if (parked) {
            cycle->confidence = CONFIDENCE_PROVEN;
            cycle->all_parked = true;
        }
    }
}

void find_closed_worlds(struct finding_search *search)
{
    prove_task_cycles(search);
    list_each(item, &search->scene->processes) {
        struct process *process = *item;
        if (has_explained_party(search, process) || judge_parking(process).kind != PARKED_FOR_GOOD)
            continue;
        struct thread_list cycle = find_waker_cycle(process);
        struct thread_list culprits = cycle.count ? cycle : list_forgotten(process);
        if (!culprits.count)
            culprits = choose_sleepers(process);
        if (!culprits.count)
            continue;
        struct suspicion *hang = add_parked_suspicion(
            search, cycle.count ? VERDICT_DEADLOCK : VERDICT_ABANDONED, &culprits);
        hang->is_cycle = cycle.count;
        hang->is_starved_pool = culprits.items[0]->wait.resource->analysis.queued_behind.count;
        /* It never had a thread that could have woken it, so it may be a test's placeholder. */
        if (process_never_had_threads(process))
            hang->way_out = (struct way_out){ .kind = WAY_OUT_REMOTE,
                                              .text = "being killed, if it was parked on purpose" };
    }
}
