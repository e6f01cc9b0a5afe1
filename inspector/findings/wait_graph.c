#include "inspector/findings/wait_graph.h"

size_t holder_node(const struct scene *scene, const struct report_holder *holder)
{
    const struct process *process = scene_process(scene, holder->pid);
    const struct thread *thread = scene_thread(scene, holder->pid, holder->tid);

    if (!holder->alive)
        return DEAD_NODE;
    if (holder->tid)
        return thread ? thread->node : OUTSIDER_NODE;
    return process ? process->node : OUTSIDER_NODE;
}

bool link_holders(struct graph *graph, const struct resource *resource, const void *context)
{
    (void)context;
    list_each(holder, &resource->analysis.holders)
        graph_add_edge(graph, resource->node, holder_node(resource->process->scene, holder));
    if (resource->analysis.also_itself &&
        graph->nodes.items[resource->process->others_node].waits_for.count)
        graph_add_edge(graph, resource->node, resource->process->others_node);
    return !resource->analysis.holders.count ||
           (resource->analysis.unknown_party && !resource->analysis.needs_all);
}

static void add_nodes(struct graph *graph, struct scene *scene)
{
    graph_add_node(graph, false); /* OUTSIDER_NODE */
    graph_add_node(graph, false); /* DEAD_NODE */
    each_thread(thread, scene)
        thread->node = graph_add_node(graph, false);
    list_each(resource, &scene->resources)
        (*resource)->node = graph_add_node(graph, (*resource)->analysis.needs_all);
    list_each(process, &scene->processes) {
        (*process)->node = graph_add_node(graph, false);
        (*process)->others_node = graph_add_node(graph, false);
    }
}

static void link_process(struct wait_graph *waits, const struct process *process,
                         const struct graph_rules *rules)
{
    list_each(item, &process->threads) {
        const struct thread *thread = *item;
        if (thread->helper || !thread_is_alive(thread) ||
            rules->thread(thread, rules->context) == LEFT_OUT)
            continue;
        graph_add_edge(&waits->graph, process->node, thread->node);
        if (!thread->wait.resource || !thread->wait.resource->analysis.also_itself)
            graph_add_edge(&waits->graph, process->others_node, thread->node);
    }
    /* One that is exiting is about to let go of everything. */
    waits->released[process->node] = !waits->graph.nodes.items[process->node].waits_for.count;
}

/*
 * Releases the waits that the exit of a child will end, and returns whether there were any. These
 * are no edges, since a child that is stuck too is a victim of the cycle and no part of it.
 */
static bool release_interrupted(struct wait_graph *waits, const struct scene *scene)
{
    bool any = false;

    list_each(resource, &scene->resources) {
        list_each(child, &(*resource)->analysis.interrupters) {
            const struct process *process = scene_process(scene, child->pid);
            if (!waits->released[(*resource)->node] && (!process || waits->released[process->node]))
                any = waits->released[(*resource)->node] = true;
        }
    }
    return any;
}

void wait_graph_init(struct wait_graph *ret, struct scene *scene, const struct graph_rules *rules)
{
    struct graph *graph = &ret->graph;

    *graph = (struct graph){ .arena = &scene->arena };
    add_nodes(graph, scene);
    ret->released = arena_array(&scene->arena, graph->nodes.count, bool);
    ret->thread_at = arena_array(&scene->arena, graph->nodes.count, struct thread *);
    ret->resource_at = arena_array(&scene->arena, graph->nodes.count, struct resource *);
    ret->released[OUTSIDER_NODE] = true;
    list_each(process, &scene->processes)
        link_process(ret, *process, rules);
    each_thread(thread, scene) {
        enum thread_role role = rules->thread(thread, rules->context);
        ret->thread_at[thread->node] = thread;
        ret->released[thread->node] = role == GOES_ON || role == LEFT_OUT;
        if (role == WAITS && thread->wait.resource)
            graph_add_edge(graph, thread->node, thread->wait.resource->node);
    }
    list_each(resource, &scene->resources) {
        ret->resource_at[(*resource)->node] = *resource;
        ret->released[(*resource)->node] = rules->resource(graph, *resource, rules->context);
    }
    do
        graph_release(graph, ret->released);
    while (release_interrupted(ret, scene));
}
