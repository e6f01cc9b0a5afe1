#include "ui/formats/layout/wait_tree.h"

#include "inspector/report/labels.h"
#include "ui/formats/layout/wait_text.h"

struct builder {
    struct overview *overview;
    struct arena *arena;
    struct wait_tree graph;
    struct LIST_OF(struct vertex *) all;
    struct map shared; /* crowds, and holders that are no thread */
};

static struct vertex **slot_of(const struct builder *builder, const struct node *node)
{
    return &builder->graph.of_node[overview_index(builder->overview, node)];
}

static struct vertex *new_vertex(struct builder *builder)
{
    return *list_add(builder->arena, &builder->all, arena_new(builder->arena, struct vertex));
}

static struct vertex *shared_vertex(struct builder *builder, uint64_t key)
{
    struct vertex *vertex = map_get(&builder->shared, key);

    if (!vertex) {
        vertex = new_vertex(builder);
        map_put(builder->arena, &builder->shared, key, vertex);
    }
    return vertex;
}

static void add_node(struct builder *builder, struct node *node, bool alone)
{
    struct vertex **slot = slot_of(builder, node);

    if (*slot)
        return;
    *slot = alone ? new_vertex(builder) : shared_vertex(builder, node_wait_key(node));
    (*slot)->culprit = node_is_blamed(node);
    list_add(builder->arena, &(*slot)->nodes, node);
}

/* A wait that has no owner points at its wakers. */
static const struct report_holder_list *awaited_parties(const struct node *node)
{
    const struct report_wait *wait = node->thread->wait;

    return wait->holders.count ? &wait->holders : &wait->wakers;
}

static bool is_drawn_waiting(const struct overview *overview, const struct node *node)
{
    if (!node->thread->wait)
        return false;
    if (node->cause)
        return !node->cause->repeated;
    return overview->report_count == 1 && awaited_parties(node)->count;
}

/* When any thread of a process would do, no innocent one may be drawn as the holder. */
static struct node *holding_thread(const struct overview *overview, const struct node *waiter,
                                   const struct report_holder *holder)
{
    struct node *node = overview_holder(overview, waiter, holder);

    if (node && holder_is_process(holder) && node->role != ROLE_CULPRIT &&
        node->process->threads.count > 1)
        return NULL;
    return node;
}

static void add_threads(struct builder *builder)
{
    const struct overview *overview = builder->overview;

    list_each(cause, &overview->causes)
        list_each(culprit, &(*cause)->culprits)
            if (node_is_blamed(*culprit))
                add_node(builder, *culprit, true);
    list_each(node, &overview->nodes) {
        if (!is_drawn_waiting(overview, node))
            continue;
        list_each(holder, awaited_parties(node)) {
            struct node *thread = holding_thread(overview, node, holder);
            if (thread)
                add_node(builder, thread, true);
        }
    }
    list_each(node, &overview->nodes)
        if (is_drawn_waiting(overview, node))
            add_node(builder, node, false);
}

static bool in_deadlock(const struct node *node)
{
    return node->cause && node->cause->finding->kind == VERDICT_DEADLOCK;
}

static void add_edge(struct builder *builder, struct vertex *vertex,
                     const struct report_holder *holder)
{
    const struct node *waiter = vertex->nodes.items[0];
    const struct node *thread = holding_thread(builder->overview, waiter, holder);
    struct edge edge = { .inferred = holder->confidence == CONFIDENCE_INFERRED,
                         .wakes = !waiter->thread->wait->holders.count };

    /* "Some thread of its own process" is no loop, unless that is the very deadlock. */
    if (holder_is_process(holder) && holder->pid == waiter->process->pid &&
        (!thread || (thread == waiter && !in_deadlock(waiter))))
        return;
    if (thread) {
        edge.holder = *slot_of(builder, thread);
        edge.in_cycle = vertex->culprit && edge.holder->culprit && thread->cause == waiter->cause;
    } else {
        const char *label = holder_label(builder->arena, builder->overview, waiter, holder);
        edge.holder = shared_vertex(builder, hash_string(~(uintptr_t)waiter->report, label));
        edge.holder->label = label;
        edge.holder->culprit |= !holder->alive && waiter->cause;
    }
    vertex->in_cycle |= edge.in_cycle;
    list_add(builder->arena, &vertex->edges, edge);
    list_add(builder->arena, &edge.holder->waiters, vertex);
}

static void describe(struct builder *builder, struct vertex *vertex)
{
    struct arena *arena = builder->arena;
    const struct node *first = vertex->nodes.items[0];
    const struct report_frame *frame = stack_telling_frame(first->stack);

    vertex->label = crowd_label(arena, &vertex->nodes);
    if (builder->overview->process_count > 1 && vertex->nodes.count == 1 &&
        first->thread->tid != first->process->pid)
        vertex->label = arena_printf(arena, "%s of process %d", vertex->label, first->process->pid);
    vertex->activity = activity_words(arena, first, vertex->nodes.count);
    list_each(node, &vertex->nodes)
        if ((*node)->place != first->place)
            frame = NULL;
    if (frame)
        vertex->place = arena_printf(arena, "in %s", frame_place(arena, frame));
    if (is_drawn_waiting(builder->overview, first))
        list_each(holder, awaited_parties(first))
            add_edge(builder, vertex, holder);
}

/* With a stack of its own, since a chain of waiters can be as long as there are threads. */
static void place_tree(struct builder *builder, struct vertex *root)
{
    struct LIST_OF(struct vertex *) pending = { 0 };

    root->placed = true;
    list_add(builder->arena, &pending, root);
    while (pending.count) {
        struct vertex *vertex = pending.items[--pending.count];
        size_t before = pending.count;
        vertex->index = builder->graph.vertices.count;
        list_add(builder->arena, &builder->graph.vertices, vertex);

        for (size_t i = vertex->waiters.count; i-- > 0;) {
            struct vertex *child = vertex->waiters.items[i];
            if (child->placed || child->culprit)
                continue;
            child->placed = true;
            child->parent = vertex;
            child->depth = vertex->depth + 1;
            child->last_child = pending.count == before;
            list_add(builder->arena, &pending, child);
        }
    }
}

struct wait_tree wait_tree_build(struct overview *overview)
{
    struct builder builder = { .overview = overview, .arena = &overview->arena };

    builder.graph.of_node = arena_array(builder.arena, overview->nodes.count, struct vertex *);
    add_threads(&builder);
    for (size_t i = 0, threads = builder.all.count; i < threads; i++)
        describe(&builder, builder.all.items[i]);

    list_each(vertex, &builder.all)
        if ((*vertex)->culprit)
            place_tree(&builder, *vertex);
    list_each(vertex, &builder.all)
        if (!(*vertex)->placed && !(*vertex)->edges.count)
            place_tree(&builder, *vertex);
    list_each(vertex, &builder.all)
        if (!(*vertex)->placed)
            place_tree(&builder, *vertex);
    return builder.graph;
}
