/* In the graph of this file, "released" means that progress reaches a node. */
#include "inspector/findings/stalls.h"

#include <stdlib.h>
#include <sys/param.h>

#include "inspector/findings/graph/turns.h"
#include "inspector/findings/passes.h"
#include "inspector/findings/progress/progress.h"
#include "inspector/holders/claim.h"
#include "inspector/holders/code/poll_loop.h"

static enum thread_role role_by_progress(const struct thread *thread, const void *context)
{
    enum activity activity = thread->progress.activity;

    (void)context;
    return activity == ACTIVITY_STILL || activity == ACTIVITY_SPINNING ? WAITS : GOES_ON;
}

static bool has_busy_thread(const struct process *process, const struct look_time *when)
{
    list_each(thread, &process->threads)
        if (is_busy(*thread, when))
            return true;
    return false;
}

/* If data flowed, the waiter itself would move. But another process may be computing its input. */
static bool input_is_being_made(const struct resource *resource, const struct look_time *when)
{
    list_each(holder, &resource->analysis.holders) {
        const struct process *other = scene_process(resource->process->scene, holder->pid);
        if (resource->reads_input && other && other != resource->process &&
            has_busy_thread(other, when))
            return true;
    }
    return false;
}

static bool has_working_descendant(const struct process *process, unsigned depth)
{
    struct child_list children = depth ? process_children(process) : (struct child_list){ 0 };

    list_each(item, &children) {
        const struct process *child = scene_process(process->scene, item->pid);
        if (!child)
            continue;
        list_each(thread, &child->parties)
            if (!(*thread)->helper && role_by_progress(*thread, NULL) == GOES_ON)
                return true;
        if (has_working_descendant(child, depth - 1))
            return true;
    }
    return false;
}

/* A shell or a runner keeps a lock for the commands that it starts, however it waits for them. */
static bool is_held_for_working_descendant(const struct resource *lock)
{
    /* No more than 32 processes outside the targets are read, so few known trees are deeper. */
    enum { DEEPEST = 32 };

    list_each(holder, &lock->analysis.holders) {
        const struct process *process = scene_process(lock->process->scene, holder->pid);
        if (process && may_hold_for_children(lock, holder) &&
            has_working_descendant(process, DEEPEST))
            return true;
    }
    return false;
}

bool may_hold_for_children(const struct resource *lock, const struct holder *holder)
{
    const struct thread *thread = holder_party(lock->process->scene, holder);
    const struct resource *awaited = thread ? thread->wait.resource : NULL;

    if (!holder->alive || !wait_kind_is_lock(lock->kind) || wait_traits[lock->kind].never_held_long)
        return false;
    return (!holder->tid && !holder->task) ||
           (awaited && wait_traits[awaited->kind].may_await_children);
}

static bool link_progress(struct graph *graph, const struct resource *resource, const void *when)
{
    enum wait_kind kind = resource->kind;

    if (!wait_kind_is_lock(kind) && !wait_traits[kind].awaits_exit)
        return input_is_being_made(resource, when);
    list_each(holder, &resource->analysis.holders)
        graph_add_edge(graph, resource_node(resource),
                       holder_node(resource->process->scene, holder));
    if (resource->analysis.holders.count)
        return (resource->analysis.unknown_party && !resource->analysis.needs_all) ||
               is_held_for_working_descendant(resource);
    /* Any thread may be the unknown holder, so any thread's work may be for this lock. */
    if (!wait_traits[kind].never_held_long)
        graph_add_edge(graph, resource_node(resource), process_node(resource->process));
    return resource->analysis.unknown_party || !wait_kind_is_lock(kind);
}

/* The one that has waited longest among those that no stronger finding explains; or null. */
static struct thread *patient_waiter(const struct finding_search *search,
                                     const struct resource *resource)
{
    struct thread *longest = NULL;

    list_each(item, &resource->waiters) {
        struct thread *thread = *item;
        /* One glimpse of a thread in a spinlock says nothing. */
        if (is_explained(search, thread) || thread->progress.activity != ACTIVITY_STILL ||
            (thread->wait.polling && !resource->analysis.holders.count &&
             thread->progress.poll_looks < 2))
            continue;
        if (!longest || thread->progress.since < longest->progress.since)
            longest = thread;
    }
    return longest;
}

static bool is_stalled_lock(const struct finding_search *search, const struct wait_graph *waits,
                            const struct resource *resource)
{
    return wait_kind_is_lock(resource->kind) && !waits->released[resource_node(resource)] &&
           patient_waiter(search, resource);
}

/* Flags the nodes that themselves wait, directly or not, for a stalled lock. */
static bool *find_followers(const struct finding_search *search, const struct wait_graph *waits)
{
    struct scene *scene = search->scene;
    bool *follows = arena_array(&scene->arena, waits->graph.nodes.count, bool);
    struct node_numbers queue = { 0 };

    list_each(resource, &scene->resources)
        if (is_stalled_lock(search, waits, *resource))
            list_add(&scene->arena, &queue, resource_node(*resource));
    for (size_t i = 0; i < queue.count; i++) {
        list_each(node, &waits->graph.nodes.items[queue.items[i]].awaited_by) {
            if (!follows[*node] && !waits->released[*node]) {
                follows[*node] = true;
                list_add(&scene->arena, &queue, *node);
            }
        }
    }
    return follows;
}

/* A process is represented by its first party. `since` rises to the last time that any ran. */
static struct thread *thread_to_blame(const struct wait_graph *waits, size_t node, int64_t *since)
{
    const struct node_numbers *members = &waits->graph.nodes.items[node].waits_for;

    if (waits->party_at[node] || !members->count)
        return waits->party_at[node];
    list_each(member, members)
        *since = MAX(*since, waits->party_at[*member]->progress.since);
    return waits->party_at[members->items[0]];
}

/* In this second graph, "released" means that a thread will run again without any new input. */
static enum thread_role role_if_due_to_run(const struct thread *thread, const void *context)
{
    if (thread_is_suspended(thread->snapshot))
        return NEVER_GOES_ON;
    return thread->wait.timed ? GOES_ON : role_by_progress(thread, context);
}

static bool link_other_parties(struct graph *graph, const struct resource *resource,
                               const void *context)
{
    (void)context;
    list_each(holder, &resource->analysis.holders)
        if (holder->tid || holder->task || holder->pid != resource->process->snapshot->pid)
            graph_add_edge(graph, resource_node(resource),
                           holder_node(resource->process->scene, holder));
    return false;
}

/* Whether the thread, or a child or thread that it waits for, writes to a reader that will run. */
static bool awaits_slow_reader(const struct wait_graph *due, const struct thread *thread)
{
    /* It only ends the walk if the waits form a ring: real chains are a few shells deep. */
    enum { LONGEST_CHAIN = 16 };

    for (int step = 0; step < LONGEST_CHAIN && thread && thread->wait.resource; step++) {
        const struct resource *awaited = thread->wait.resource;
        enum wait_kind kind = awaited->kind;
        if (wait_traits[kind].is_stream)
            return !awaited->reads_input && due->released[resource_node(awaited)];
        if (!wait_traits[kind].awaits_exit || !awaited->analysis.holders.count)
            return false;
        const struct holder *next = awaited->analysis.holders.items;
        thread = scene_party(thread->process->scene, next->pid, next->tid ? next->tid : next->pid,
                             next->task);
    }
    return false;
}

/*
 * Whether the thread reads from an earlier stage of a pipeline that will run. An ancestor or a
 * descendant is no such stage: it may owe the thread a reply.
 */
static bool awaits_slow_writer(const struct wait_graph *due, const struct thread *thread)
{
    const struct resource *awaited = thread->wait.resource;

    if (!awaited || awaited->kind != WAIT_PIPE || !awaited->reads_input)
        return false;
    list_each(holder, &awaited->analysis.holders) {
        const struct process *writer = scene_process(thread->process->scene, holder->pid);
        if (!writer || is_at_or_below(writer, thread->process) ||
            is_at_or_below(thread->process, writer))
            return false;
    }
    return awaited->analysis.holders.count && due->released[resource_node(awaited)];
}

/* LEAD_NONE if nothing speaks against a stall. */
static enum lead_kind find_excuse(const struct wait_graph *due, const struct resource *lock,
                                  const struct thread *holder)
{
    if (wait_traits[lock->kind].never_held_long)
        return LEAD_NONE;
    if (awaits_slow_reader(due, holder))
        return LEAD_SLOW_READER;
    return awaits_slow_writer(due, holder) ? LEAD_SLOW_WRITER : LEAD_NONE;
}

static struct suspicion *add_stall(struct finding_search *search, struct resource *lock,
                                   struct thread *culprit, int64_t since)
{
    struct suspicion *suspicion = add_suspicion(search, VERDICT_STALLED, culprit);

    weigh_holders(suspicion, lock);
    suspicion->needs_watching = true;
    suspicion->since = MAX(suspicion->since, since);
    suspicion->lock = lock;
    if (culprit->wait.resource == lock)
        blame_nobody(search, suspicion);
    if (!lock->analysis.holders.count)
        suspicion->confidence = CONFIDENCE_INFERRED;
    return suspicion;
}

/* Spinners that each hold the lock for a moment are only ever sampled while they wait. */
static bool spinners_may_take_turns(const struct resource *lock)
{
    if (lock->kind != WAIT_SPINLOCK || !lock->ownerless || lock->analysis.holders.count ||
        lock->waiters.count < 2)
        return false;

    const struct lock_protocol *protocol = lock->ownerless->target.protocol;
    list_each(waiter, &lock->waiters)
        if (comes_straight_back(*waiter, lock->address, protocol->size, protocol->when_free))
            return true;
    return false;
}

static void blame_holders(struct finding_search *search, const struct wait_graph *waits,
                          const struct wait_graph *due, struct resource *lock, const bool *follows)
{
    struct thread *waiter = patient_waiter(search, lock);

    if (!lock->analysis.holders.count || !lock->analysis.holders.items[0].alive) {
        int64_t since = waiter->progress.since;
        if (!lock->analysis.holders.count && !wait_traits[lock->kind].never_held_long)
            thread_to_blame(waits, process_node(lock->process), &since);
        struct suspicion *stall = add_stall(search, lock, waiter, since);
        if (spinners_may_take_turns(lock)) {
            stall->kind = VERDICT_HEALTHY;
            stall->lead = LEAD_HELD_LOCK;
        }
        return;
    }
    list_each(holder, &lock->analysis.holders) {
        size_t node = holder_node(search->scene, holder);
        int64_t since = waiter->progress.since;
        struct thread *culprit = thread_to_blame(waits, node, &since);
        if (!culprit || waits->released[node] || (follows && follows[node]) ||
            is_explained(search, culprit))
            continue;
        enum turns turns = judge_turns(lock, culprit);
        if (turns == TURNS_IDLE)
            return;
        struct suspicion *stall = add_stall(search, lock, culprit, since);
        stall->lead = turns == TURNS_MAYBE ? LEAD_HELD_LOCK : find_excuse(due, lock, culprit);
        if (stall->lead)
            stall->kind = VERDICT_HEALTHY;
        if (!lock->analysis.needs_all)
            return;
    }
}

/* Of the locks that one thread holds, its finding names the one with the most waiters. */
static int by_falling_waiters(const void *a, const void *b)
{
    const struct resource *left = *(struct resource *const *)a,
                          *right = *(struct resource *const *)b;

    if (left->waiters.count != right->waiters.count)
        return left->waiters.count < right->waiters.count ? 1 : -1;
    return left->index < right->index ? -1 : 1;
}

/* A `last_resort` blames holders that wait for locks too: a ring that an idle thread may break. */
static void find_stalled_locks(struct finding_search *search, bool last_resort)
{
    struct scene *scene = search->scene;
    struct LIST_OF(struct resource *) locks = { 0 };
    struct wait_graph waits, due;

    list_each(resource, &scene->resources)
        if (wait_kind_is_lock((*resource)->kind) && patient_waiter(search, *resource) &&
            ((*resource)->analysis.holders.count || !(*resource)->analysis.unknown_party))
            list_add(&scene->arena, &locks, *resource);
    if (!locks.count)
        return;
    wait_graph_init(&waits, scene,
                    &(struct graph_rules){ role_by_progress, link_progress, search->when });
    wait_graph_init(&due, scene,
                    &(struct graph_rules){ role_if_due_to_run, link_other_parties, NULL });
    const bool *follows = last_resort ? NULL : find_followers(search, &waits);
    qsort(locks.items, locks.count, sizeof(struct resource *), by_falling_waiters);
    list_each(lock, &locks)
        if (is_stalled_lock(search, &waits, *lock))
            blame_holders(search, &waits, &due, *lock, follows);
}

void find_stalls(struct finding_search *search)
{
    find_stalled_locks(search, false);
}

void find_stalled_rings(struct finding_search *search)
{
    find_stalled_locks(search, true);
}
