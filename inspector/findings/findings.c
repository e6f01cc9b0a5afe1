#include "inspector/findings/findings.h"

#include "inspector/findings/leads/leads.h"
#include "inspector/findings/passes.h"

/*
 * The passes run strongest claim first, and each leaves alone the parties that an earlier one has
 * explained. So a thread behind a deadlock is its victim, and not the culprit of a stall as well.
 */
static const struct {
    void (*find)(struct finding_search *search);
    bool then_victims; /* of the suspicions that have not been given theirs */
} passes[] = {
    /* Its victims are sought with the next one's: the first waiter for a dead lock is no victim. */
    { find_deadlocks, false },
    { find_abandoned, true },
    { find_halted, true },
    { find_closed_worlds, true },
    { find_timed_cycles, true },
    { find_stuck_in_kernel, true },
    { find_starved_pools, true },
    { find_stalls, true },
    { find_stalled_rings, true },
    { find_spinners, true },
    { find_loops, true },
    { find_ticking_stalls, true },
    /* It explains nobody, so that the leads below can still say where to look. */
    { find_sleep, false },
    { find_troubled_peers, false },
    { find_stopped_targets, false },
    { find_slow_in_kernel, false },
    { find_waker_cycles, false },
    { find_open_cycles, false },
    { find_near_cycles, false },
    { find_parked_leads, true },
    { find_crowds, false },
    { find_result_waits, true },
};

static bool includes_target(const struct thread_list *threads)
{
    list_each(thread, threads)
        if ((*thread)->process->target)
            return true;
    return false;
}

struct suspicion_list find_suspicions(struct scene *scene, const struct look_time *when)
{
    struct finding_search search = { .scene = scene, .when = when };
    struct suspicion_list relevant = { 0 };
    size_t with_victims = 0;

    scene_assign_indexes(scene);
    search.explained = arena_array(&scene->arena, count_graph_nodes(scene), bool);
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        passes[i].find(&search);
        if (passes[i].then_victims) {
            find_victims(&search, with_victims);
            with_victims = search.suspicions.count;
        }
        arena_deinit(&scene->graphs_arena);
    }
    record_tried_mutexes(&search);
    list_each(suspicion, &search.suspicions)
        if (includes_target(&suspicion->culprits) || includes_target(&suspicion->victims))
            list_add(&scene->arena, &relevant, *suspicion);
    return relevant;
}
