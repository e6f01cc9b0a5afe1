/* In the graph of this file, "released" means that progress reaches a node. */
#include "inspector/findings/stalls.h"
#include "inspector/findings/progress.h"

#include <stdlib.h>
#include <sys/param.h>

#include "inspector/findings/turns.h"
#include "inspector/findings/wait_graph.h"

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
        list_each(thread, &child->threads)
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
    /* Each process outside the targets takes one of a few places, so few trees are deeper. */
    enum { DEEPEST = 32 };

    list_each(holder, &lock->analysis.holders) {
        const struct process *process = scene_process(lock->process->scene, holder->pid);
        if (process && may_hold_for_children(lock, holder) &&
            has_working_descendant(process, DEEPEST))
            return true;
    }
    return false;
}

bool may_hold_for_children(const struct resource *lock, const struct report_holder *holder)
{
    const struct thread *thread = scene_thread(lock->process->scene, holder->pid, holder->tid);
    const struct resource *awaited = thread ? thread->wait.resource : NULL;

    if (!holder->alive || !wait_kind_is_lock(lock->kind) || wait_traits[lock->kind].never_held_long)
        return false;
    return !holder->tid || (awaited && wait_traits[awaited->kind].may_await_children);
}

static bool link_progress(struct graph *graph, const struct resource *resource, const void *when)
{
    enum wait_kind kind = resource->kind;

    if (!wait_kind_is_lock(kind) && !wait_traits[kind].awaits_exit)
        return input_is_being_made(resource, when);
    list_each(holder, &resource->analysis.holders)
        graph_add_edge(graph, resource->node, holder_node(resource->process->scene, holder));
    if (resource->analysis.holders.count)
        return (resource->analysis.unknown_party && !resource->analysis.needs_all) ||
               is_held_for_working_descendant(resource);
    /* Any thread may be the unknown holder, so any thread's work may be for this lock. */
    if (!wait_traits[kind].never_held_long)
        graph_add_edge(graph, resource->node, resource->process->node);
    return resource->analysis.unknown_party || !wait_kind_is_lock(kind);
}

/* The one that has waited longest among those that no stronger finding explains; or null. */
static struct thread *patient_waiter(const struct resource *resource)
{
    struct thread *longest = NULL;

    list_each(item, &resource->waiters) {
        struct thread *thread = *item;
        /* One glimpse of a thread in a spinlock says nothing. */
        if (thread->accounted_for || thread->progress.activity != ACTIVITY_STILL ||
            (thread->wait.polling && !resource->analysis.holders.count &&
             thread->progress.poll_looks < 2))
            continue;
        if (!longest || thread->progress.since < longest->progress.since)
            longest = thread;
    }
    return longest;
}

static bool is_stalled_lock(const struct wait_graph *waits, const struct resource *resource)
{
    return wait_kind_is_lock(resource->kind) && !waits->released[resource->node] &&
           patient_waiter(resource);
}

/* Flags the nodes that themselves wait, directly or not, for a stalled lock. */
static bool *find_followers(struct scene *scene, const struct wait_graph *waits)
{
    bool *follows = arena_array(&scene->arena, waits->graph.nodes.count, bool);
    struct node_list queue = { 0 };

    list_each(resource, &scene->resources)
        if (is_stalled_lock(waits, *resource))
            list_add(&scene->arena, &queue, (*resource)->node);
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

/* A whole process is spoken for by its first thread, and has been still since its last one has. */
static struct thread *thread_to_blame(const struct wait_graph *waits, size_t node, int64_t *since)
{
    const struct node_list *members = &waits->graph.nodes.items[node].waits_for;

    if (waits->thread_at[node] || !members->count)
        return waits->thread_at[node];
    list_each(member, members)
        *since = MAX(*since, waits->thread_at[*member]->progress.since);
    return waits->thread_at[members->items[0]];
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
        if (holder->tid || holder->pid != resource->process->snapshot->pid)
            graph_add_edge(graph, resource->node, holder_node(resource->process->scene, holder));
    return false;
}

/* Whether the thread, or a child or thread that it waits for, writes to a reader that will run. */
static bool awaits_slow_reader(const struct wait_graph *due, const struct thread *thread)
{
    enum { LONGEST_CHAIN = 16 };

    for (int step = 0; step < LONGEST_CHAIN && thread && thread->wait.resource; step++) {
        const struct resource *awaited = thread->wait.resource;
        enum wait_kind kind = awaited->kind;
        if (wait_traits[kind].is_stream)
            return !awaited->reads_input && due->released[awaited->node];
        if (!wait_traits[kind].awaits_exit || !awaited->analysis.holders.count)
            return false;
        const struct report_holder *next = awaited->analysis.holders.items;
        thread = scene_thread(thread->process->scene, next->pid, next->tid ? next->tid : next->pid);
    }
    return false;
}

static struct suspicion *add_stall(struct finding_search *search, struct resource *lock,
                                   struct thread *culprit, int64_t since)
{
    struct suspicion *suspicion = add_suspicion(search, VERDICT_STALLED, culprit);

    weigh_holders(suspicion, lock);
    suspicion->needs_watching = true;
    suspicion->since = MAX(suspicion->since, since);
    suspicion->lock = lock;
    suspicion->holder_unknown = lock->at_root = culprit->wait.resource == lock;
    if (!lock->analysis.holders.count)
        suspicion->confidence = CONFIDENCE_INFERRED;
    return suspicion;
}

static void blame_holders(struct finding_search *search, const struct wait_graph *waits,
                          const struct wait_graph *due, struct resource *lock, const bool *follows)
{
    struct thread *waiter = patient_waiter(lock);

    if (!lock->analysis.holders.count || !lock->analysis.holders.items[0].alive) {
        int64_t since = waiter->progress.since;
        if (!lock->analysis.holders.count && !wait_traits[lock->kind].never_held_long)
            thread_to_blame(waits, lock->process->node, &since);
        add_stall(search, lock, waiter, since);
        return;
    }
    list_each(holder, &lock->analysis.holders) {
        size_t node = holder_node(search->scene, holder);
        int64_t since = waiter->progress.since;
        struct thread *culprit = thread_to_blame(waits, node, &since);
        if (!culprit || waits->released[node] || (follows && follows[node]) ||
            culprit->accounted_for)
            continue;
        enum turns turns = judge_turns(lock, culprit);
        if (turns == TURNS_IDLE)
            return;
        struct suspicion *stall = add_stall(search, lock, culprit, since);
        if (turns == TURNS_MAYBE ||
            (!wait_traits[lock->kind].never_held_long && awaits_slow_reader(due, culprit))) {
            stall->kind = VERDICT_HEALTHY;
            stall->lead = turns == TURNS_MAYBE ? LEAD_HELD_LOCK : LEAD_SLOW_READER;
        }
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
    return left->node < right->node ? -1 : 1;
}

void find_stalls(struct finding_search *search, bool last_resort)
{
    struct scene *scene = search->scene;
    struct LIST_OF(struct resource *) locks = { 0 };
    struct wait_graph waits, due;

    list_each(resource, &scene->resources)
        if (wait_kind_is_lock((*resource)->kind) && patient_waiter(*resource))
            list_add(&scene->arena, &locks, *resource);
    if (!locks.count)
        return;
    wait_graph_init(&waits, scene,
                    &(struct graph_rules){ role_by_progress, link_progress, search->when });
    wait_graph_init(&due, scene,
                    &(struct graph_rules){ role_if_due_to_run, link_other_parties, NULL });
    const bool *follows = last_resort ? NULL : find_followers(scene, &waits);
    qsort(locks.items, locks.count, sizeof(struct resource *), by_falling_waiters);
    list_each(lock, &locks)
        if (is_stalled_lock(&waits, *lock))
            blame_holders(search, &waits, &due, *lock, follows);
}
