#include "tests/unit/unit.h"

#include "inspector/findings/graph/graph.h"

enum { MOST_NODES = 7 };

/* The same graph as bit sets, for a model that tries every subset. */
struct model {
    unsigned count, free, needs_all, edges[MOST_NODES];
};

/* Whether every node of `set` stays stuck when all the others go on. */
static bool holds_itself(const struct model *model, unsigned set)
{
    for (unsigned node = 0; node < model->count; node++) {
        unsigned edges = model->edges[node];
        bool stuck = model->needs_all >> node & 1 ? edges & set : !(edges & ~set);
        if ((set >> node & 1) && ((model->free >> node & 1) || (edges && !stuck)))
            return false;
    }
    return true;
}

static bool is_strongly_connected(const struct model *model, unsigned set)
{
    for (unsigned start = 0; start < model->count; start++) {
        unsigned reached = model->edges[start] & set;
        for (unsigned step = 0; step < model->count * model->count; step++)
            if (reached >> step % model->count & 1)
                reached |= model->edges[step % model->count] & set;
        if ((set >> start & 1) && reached != set)
            return false;
    }
    return true;
}

/* Everything that shares a self-holding, strongly connected set with `node`. */
static unsigned model_knot(const struct model *model, unsigned node)
{
    unsigned knot = 0;

    for (unsigned set = 1; set < 1U << model->count; set++)
        if ((set >> node & 1) && holds_itself(model, set) && is_strongly_connected(model, set))
            knot |= set;
    return knot;
}

static unsigned model_stuck(const struct model *model)
{
    unsigned stuck = 0;

    for (unsigned set = 1; set < 1U << model->count; set++)
        if (holds_itself(model, set))
            stuck |= set;
    return stuck;
}

static struct model random_graph(uint64_t *seed, struct graph *graph, bool *released)
{
    struct model model = { .count = 1 + random_below(seed, MOST_NODES) };

    for (unsigned node = 0; node < model.count; node++) {
        bool needs_all = random_below(seed, 2);
        graph_add_node(graph, needs_all);
        released[node] = random_below(seed, 8) == 0;
        model.needs_all |= (unsigned)needs_all << node;
        model.free |= (unsigned)released[node] << node;
    }
    for (uint64_t edges = random_below(seed, UINT64_C(3) * model.count); edges > 0; edges--) {
        size_t from = random_below(seed, model.count), to = random_below(seed, model.count);
        graph_add_edge(graph, from, to);
        model.edges[from] |= 1U << to;
    }
    return model;
}

TEST(random_graphs_agree_with_brute_force)
{
    uint64_t seed = 2026;
    size_t knots_seen = 0;

    for (int round = 0; round < 3000; round++) {
        CLEANUP(arena_deinit) struct arena arena = { 0 };
        struct graph graph = { .arena = &arena };
        bool released[MOST_NODES];
        unsigned knot_of[MOST_NODES] = { 0 };
        struct model model = random_graph(&seed, &graph, released);

        graph_release(&graph, released);
        struct knot_list knots = graph_find_knots(&graph, released);
        list_each(knot, &knots)
            list_each(member, knot)
                list_each(other, knot)
                    knot_of[*member] |= 1U << *other;
        for (unsigned node = 0; node < model.count; node++) {
            assert_int_equal(!released[node], model_stuck(&model) >> node & 1);
            assert_int_equal(knot_of[node], model_knot(&model, node));
        }
        knots_seen += knots.count;
    }
    assert_true(knots_seen > 1000);
}

/* Recursion would overflow the stack here, and quadratic work would not end. */
TEST(a_huge_cycle_comes_out_in_order_without_its_victims)
{
    enum { CYCLE = 200000, VICTIMS = 200000 };
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct graph graph = { .arena = &arena };
    bool *released = arena_array(&arena, CYCLE + VICTIMS, bool);

    for (size_t node = 0; node < CYCLE + VICTIMS; node++)
        graph_add_node(&graph, false);
    for (size_t node = 0; node < CYCLE + VICTIMS; node++)
        graph_add_edge(&graph, node, node < CYCLE ? (node + 1) % CYCLE : node - 1);
    graph_release(&graph, released);

    struct knot_list knots = graph_find_knots(&graph, released);
    assert_int_equal(knots.count, 1);
    assert_int_equal(knots.items[0].count, CYCLE);
    for (size_t i = 0; i < CYCLE; i++)
        assert_int_equal(knots.items[0].items[i], i);
}

RUN_TESTS(cmocka_unit_test(random_graphs_agree_with_brute_force),
          cmocka_unit_test(a_huge_cycle_comes_out_in_order_without_its_victims))
