#include "inspector/findings/graph/wait_graph.h"

#include "inspector/model/tasks.h"

/* Like process_node, less the parties whose wait is `also_itself`. */
static size_t others_node(const struct process *process)
{
    return process_node(process) + 1;
}

size_t holder_node(const struct scene *scene, const struct holder *holder)
{
    const struct process *process = scene_process(scene, holder->pid);
    const struct thread *thread = holder_party(scene, holder);

    if (!holder->alive)
        return DEAD_NODE;
    if (holder->tid || holder->task)
        return thread ? party_node(thread) : OUTSIDER_NODE;
    return process ? process_node(process) : OUTSIDER_NODE;
}

bool link_holders(struct graph *graph, const struct resource *resource, const void *context)
{
    (void)context;
    list_each(holder, &resource->analysis.holders)
        graph_add_edge(graph, resource_node(resource),
                       holder_node(resource->process->scene, holder));
    if (resource->analysis.also_itself &&
        graph->nodes.items[others_node(resource->process)].waits_for.count)
        graph_add_edge(graph, resource_node(resource), others_node(resource->process));
    return !resource->analysis.holders.count ||
           (resource->analysis.unknown_party && !resource->analysis.needs_all);
}

static void add_nodes(struct graph *graph, struct scene *scene)
{
    graph->nodes.count = graph->nodes.capacity = count_graph_nodes(scene);
    graph->nodes.items = arena_array(graph->arena, graph->nodes.count, struct graph_node);
    list_each(resource, &scene->resources)
        graph->nodes.items[resource_node(*resource)].needs_all = (*resource)->analysis.needs_all;
}

static void link_process(struct wait_graph *waits, const struct process *process,
                         const struct graph_rules *rules)
{
    list_each(item, &process->parties) {
        struct thread *thread = *item;
        enum thread_role role = rules->thread(thread, rules->context);
        waits->party_at[party_node(thread)] = thread;
        waits->released[party_node(thread)] = role == GOES_ON || role == LEFT_OUT;
        if (role == WAITS && thread->wait.resource)
            graph_add_edge(&waits->graph, party_node(thread), resource_node(thread->wait.resource));
        if (role == LEFT_OUT || thread->helper || !thread_is_alive(thread) ||
            (thread->task && thread->task->facts.needs_its_thread))
            continue;
        graph_add_edge(&waits->graph, process_node(process), party_node(thread));
        if (!thread->wait.resource || !thread->wait.resource->analysis.also_itself)
            graph_add_edge(&waits->graph, others_node(process), party_node(thread));
    }
    /* One that is exiting is about to let go of everything. */
    waits->released[process_node(process)] =
        !waits->graph.nodes.items[process_node(process)].waits_for.count;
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
            if (!waits->released[resource_node(*resource)] &&
                (!process || waits->released[process_node(process)]))
                any = waits->released[resource_node(*resource)] = true;
        }
    }
    return any;
}

void wait_graph_init(struct wait_graph *ret, struct scene *scene, const struct graph_rules *rules)
{
    struct graph *graph = &ret->graph;

    *graph = (struct graph){ .arena = &scene->graphs_arena };
    add_nodes(graph, scene);
    ret->released = arena_array(graph->arena, graph->nodes.count, bool);
    ret->party_at = arena_array(graph->arena, graph->nodes.count, struct thread *);
    ret->resource_at = arena_array(graph->arena, graph->nodes.count, struct resource *);
    ret->released[OUTSIDER_NODE] = true;
    list_each(process, &scene->processes)
        link_process(ret, *process, rules);
    list_each(resource, &scene->resources) {
        ret->resource_at[resource_node(*resource)] = *resource;
        ret->released[resource_node(*resource)] = rules->resource(graph, *resource, rules->context);
    }
    do
        graph_release(graph, ret->released);
    while (release_interrupted(ret, scene));
}
