/* In the graph of this file, "released" means that progress reaches a node. */
#include "inspector/stalls.h"

#include <stdlib.h>
#include <sys/param.h>

#include "inspector/wait_graph.h"

static enum thread_role role_by_progress(const struct thread *thread, const void *context)
{
    enum activity activity = thread->progress.activity;

    (void)context;
    return activity == ACTIVITY_STILL || activity == ACTIVITY_SPINNING ? WAITS : GOES_ON;
}

static bool has_busy_thread(const struct process *process, const struct moment *moment)
{
    list_each(thread, &process->threads)
        if (is_busy(*thread, moment))
            return true;
    return false;
}

/* If data flowed, the waiter itself would move. But another process may be computing its input. */
static bool input_is_being_made(const struct resource *resource, const struct moment *moment)
{
    list_each(holder, &resource->shown.holders) {
        const struct process *other = scene_process(resource->process->scene, holder->pid);
        if (resource->reads_input && other && other != resource->process &&
            has_busy_thread(other, moment))
            return true;
    }
    return false;
}

static bool link_progress(struct graph *graph, const struct resource *resource, const void *moment)
{
    enum wait_kind kind = resource->shown.kind;

    if (!wait_kind_is_lock(kind) && kind != WAIT_JOIN && kind != WAIT_CHILD)
        return input_is_being_made(resource, moment);
    list_each(holder, &resource->shown.holders)
        graph_add_edge(graph, resource->node, holder_node(resource->process->scene, holder));
    if (resource->shown.holders.count)
        return resource->open && !resource->shown.needs_all;
    /* Any thread may be the unknown holder; but no lock of a sanitizer's is rightly held for long.
     */
    if (kind != WAIT_SANITIZER)
        graph_add_edge(graph, resource->node, resource->process->node);
    return resource->open || !wait_kind_is_lock(kind);
}

/* The one that has waited longest among those that no stronger finding explains; or null. */
static struct thread *patient_waiter(const struct resource *resource)
{
    struct thread *longest = NULL;

    list_each(item, &resource->waiters) {
        struct thread *thread = *item;
        /* One glimpse of a thread in a spinlock says nothing. */
        if (thread->accounted_for || thread->progress.activity != ACTIVITY_STILL ||
            (thread->wait.polling && !resource->shown.holders.count &&
             thread->progress.poll_looks < 2))
            continue;
        if (!longest || thread->progress.since < longest->progress.since)
            longest = thread;
    }
    return longest;
}

static bool is_stalled_lock(const struct wait_graph *waits, const struct resource *resource)
{
    return wait_kind_is_lock(resource->shown.kind) && !waits->released[resource->node] &&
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

static void add_stall(struct inquest *inquest, struct resource *lock, struct thread *culprit,
                      int64_t since)
{
    struct suspicion *suspicion = add_suspicion(inquest, VERDICT_STALLED, culprit);

    weigh_holders(suspicion, lock);
    suspicion->needs_watching = true;
    suspicion->since = MAX(suspicion->since, since);
    suspicion->lock = lock;
    suspicion->holder_unknown = lock->at_root = culprit->wait.resource == lock;
    if (!lock->shown.holders.count)
        suspicion->confidence = CONFIDENCE_INFERRED;
}

static void blame_holders(struct inquest *inquest, const struct wait_graph *waits,
                          struct resource *lock, const bool *follows)
{
    struct thread *waiter = patient_waiter(lock);

    if (!lock->shown.holders.count || !lock->shown.holders.items[0].alive) {
        int64_t since = waiter->progress.since;
        if (!lock->shown.holders.count && lock->shown.kind != WAIT_SANITIZER)
            thread_to_blame(waits, lock->process->node, &since);
        add_stall(inquest, lock, waiter, since);
        return;
    }
    list_each(holder, &lock->shown.holders) {
        size_t node = holder_node(inquest->scene, holder);
        int64_t since = waiter->progress.since;
        struct thread *culprit = thread_to_blame(waits, node, &since);
        if (!culprit || waits->released[node] || (follows && follows[node]) ||
            culprit->accounted_for)
            continue;
        add_stall(inquest, lock, culprit, since);
        if (!lock->shown.needs_all)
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

void find_stalls(struct inquest *inquest, bool last_resort)
{
    struct scene *scene = inquest->scene;
    struct LIST_OF(struct resource *) locks = { 0 };
    struct wait_graph waits;

    list_each(resource, &scene->resources)
        if (wait_kind_is_lock((*resource)->shown.kind) && patient_waiter(*resource))
            list_add(&scene->arena, &locks, *resource);
    if (!locks.count)
        return;
    wait_graph_init(&waits, scene,
                    &(struct graph_rules){ role_by_progress, link_progress, inquest->moment });
    const bool *follows = last_resort ? NULL : find_followers(scene, &waits);
    qsort(locks.items, locks.count, sizeof(struct resource *), by_falling_waiters);
    list_each(lock, &locks)
        if (is_stalled_lock(&waits, *lock))
            blame_holders(inquest, &waits, *lock, follows);
}
