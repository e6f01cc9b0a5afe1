/* Parties that cannot go on: they are stopped, frozen or zombies. */
#include "inspector/findings/halted.h"

#include <sys/param.h>

#include "inspector/findings/passes.h"

struct thread *halted_representative(const struct process *process)
{
    struct thread *suspended = NULL, *exiting = NULL;
    bool all_exiting = true;

    list_each(item, &process->threads) {
        struct thread *thread = *item;
        const struct thread_snapshot *snapshot = thread->snapshot;
        if (!is_still(thread) ||
            (!thread_is_suspended(snapshot) && !snapshot->exiting && snapshot->state != 'D'))
            return NULL;
        all_exiting &= snapshot->exiting;
        if (!suspended && thread_is_suspended(snapshot))
            suspended = thread->carried ? thread->carried : thread;
        /* A zombie cannot be reaped until its other threads have gone. */
        if (!exiting || exiting->snapshot->state == 'Z')
            exiting = thread;
    }
    return suspended ? suspended : all_exiting ? exiting : NULL;
}

struct halt_search begin_halt_search(struct finding_search *search)
{
    struct scene *scene = search->scene;

    return (struct halt_search){
        .search = search,
        .representatives = arena_array(&scene->arena, scene->processes.count, struct thread *),
        .halted = arena_array(&scene->arena, scene->party_count, bool),
    };
}

/* A timeout is no way out for one that only goes back to the same wait. */
static enum thread_role role_behind_halted(const struct thread *party, const void *context)
{
    const struct halt_search *halts = context;

    if (halts->halted[party->index])
        return NEVER_GOES_ON;
    return is_blocked(party) && progress_is_at_rest(&party->progress) ? WAITS : GOES_ON;
}

static struct suspension_facts suspension_of(const struct thread *party)
{
    struct host *host = party->process->scene->host;

    return host && party->tid ? host->suspension(party->process->snapshot, party->tid)
                              : (struct suspension_facts){ 0 };
}

/* The party to follow for a holder; null for a process that is not halted as a whole. */
static struct thread *party_for(const struct halt_search *halts, const struct holder *holder)
{
    const struct process *process = scene_process(halts->search->scene, holder->pid);
    struct thread *party = holder_party(halts->search->scene, holder);

    return party || !process ? party : halts->representatives[process->index];
}

bool is_traced_by(const struct thread *party, const struct process *waiter)
{
    return party->snapshot->state == 't' && suspension_of(party).tracer == waiter->snapshot->pid;
}

/* By Ctrl-Z, by a debugger, or along with its parent. */
static bool is_stopped_on_purpose(const struct thread *party)
{
    const struct process *process = party->process;
    const struct process *parent = scene_process(process->scene, process->snapshot->parent);
    struct suspension_facts facts = suspension_of(party);

    return facts.tracer || (facts.is_job && !party->snapshot->frozen) ||
           (parent && halted_representative(parent));
}

/* As an editor's language server does, after Ctrl-Z or at a breakpoint in the editor. */
static bool awaits_orders_of_paused_ancestor(const struct resource *resource,
                                             const struct thread *party)
{
    return resource->reads_input && thread_is_suspended(party->snapshot) &&
           resource->process != party->process &&
           is_at_or_below(resource->process, party->process) && is_stopped_on_purpose(party);
}

static bool link_to_halted(struct graph *graph, const struct resource *resource,
                           const void *context)
{
    const struct resource_analysis *analysis = &resource->analysis;

    /* A server whose client is stopped has merely nothing to do. */
    if (resource->awaits_client)
        return true;
    list_each(holder, &analysis->holders) {
        /* Its own signal handlers write to such a pipe, which a child has merely inherited. */
        if (holder->pid == resource->process->snapshot->pid && analysis->interrupters.count)
            return true;
        const struct thread *party = party_for(context, holder);
        size_t node = party ? party_node(party) : holder_node(resource->process->scene, holder);
        bool is_idle = party && (is_traced_by(party, resource->process) ||
                                 awaits_orders_of_paused_ancestor(resource, party));
        graph_add_edge(graph, resource_node(resource), is_idle ? OUTSIDER_NODE : node);
    }
    return !analysis->holders.count ||
           (analysis->unknown_party && !analysis->needs_all && !analysis->awaits_reply);
}

void build_halt_graph(struct halt_search *halts)
{
    wait_graph_init(&halts->waits, halts->search->scene,
                    &(struct graph_rules){ role_behind_halted, link_to_halted, halts });
}

static int64_t at_rest_since(const struct thread *party)
{
    return is_still(party) ? party->progress.since : party->progress.ticking.worked_at;
}

void add_halt_victims(struct halt_search *halts, const struct thread *culprit,
                      struct suspicion *stall)
{
    struct arena *arena = &halts->search->scene->arena;
    struct wait_graph *waits = &halts->waits;
    struct node_numbers queue = { 0 };

    list_add(arena, &queue, party_node(culprit));
    for (size_t i = 0; i < queue.count; i++) {
        list_each(node, &waits->graph.nodes.items[queue.items[i]].awaited_by) {
            struct thread *party = waits->party_at[*node];
            if (waits->released[*node] || (party && is_explained(halts->search, party)))
                continue;
            waits->released[*node] = true; /* so that it is visited once */
            list_add(arena, &queue, *node);
            if (party) {
                halts->search->explained[*node] = true;
                list_add(arena, &stall->victims, party);
            }
        }
    }
}

static void blame_if_awaited(struct halt_search *halts, struct thread *culprit)
{
    struct finding_search *search = halts->search;
    struct suspicion stall = { .kind = VERDICT_STALLED,
                               .confidence = CONFIDENCE_PROVEN,
                               .needs_watching = true,
                               .since = INT64_MAX,
                               .halted = true };

    add_halt_victims(halts, culprit, &stall);
    if (!stall.victims.count)
        return;
    list_each(victim, &stall.victims)
        stall.since = MIN(stall.since, at_rest_since(*victim));

    struct resource *awaited = stall.victims.items[0]->wait.resource;
    weigh_holders(&stall, awaited);
    if (awaited->analysis.unknown_party && !awaited->analysis.needs_all)
        stall.confidence = CONFIDENCE_INFERRED;
    stall.lock = wait_kind_is_lock(awaited->kind) ? awaited : NULL;
    add_culprit(search, &stall, culprit);
    list_add(&search->scene->arena, &search->suspicions, stall);
    /* The locks that its threads hold against each other say nothing more. */
    list_each(party, &culprit->process->parties)
        search->explained[party_node(*party)] |= halts->halted[(*party)->index];
}

void find_halted(struct finding_search *search)
{
    struct halt_search halts = begin_halt_search(search);
    struct thread_list halted = { 0 };

    list_each(process, &search->scene->processes) {
        bool whole = (halts.representatives[(*process)->index] = halted_representative(*process));
        list_each(party, &(*process)->parties) {
            if (whole || (thread_is_suspended((*party)->snapshot) && is_still(*party))) {
                halts.halted[(*party)->index] = true;
                list_add(&search->scene->arena, &halted, *party);
            }
        }
    }
    if (!halted.count)
        return;
    build_halt_graph(&halts);
    list_each(party, &halted)
        if (!is_explained(search, *party))
            blame_if_awaited(&halts, *party);
}

void find_stopped_targets(struct finding_search *search)
{
    struct thread_list stopped = { 0 };
    bool any_runs = false;

    list_each(process, &search->scene->processes) {
        struct thread *party = halted_representative(*process);
        any_runs |= !party && (*process)->target;
        if (party && (*process)->target && thread_is_suspended(party->snapshot) &&
            !is_explained(search, party) && !is_stopped_on_purpose(party))
            list_add(&search->scene->arena, &stopped, party);
    }
    /* Otherwise the verdict says so already. */
    for (size_t i = 0; any_runs && i < stopped.count; i++) {
        struct suspicion *lead = add_suspicion(search, VERDICT_HEALTHY, stopped.items[i]);
        lead->lead = LEAD_STOPPED;
        lead->halted = lead->needs_watching = true;
    }
}
