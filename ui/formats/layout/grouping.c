#include "ui/formats/layout/grouping.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "inspector/report/labels.h"

enum { MOST_NAMED_PROCESSES = 6, MOST_RANK_RANGES = 32 };

static int compare_ranks(const void *left, const void *right)
{
    return COMPARE(*(const int *)left, *(const int *)right);
}

static const char *name_ranks(struct arena *arena, int *ranks, size_t count)
{
    qsort(ranks, count, sizeof *ranks, compare_ranks);

    const char *text = ranks[0] == ranks[count - 1] ? "rank" : "ranks";
    for (size_t at = 0, ranges = 0; at < count; at++, ranges++) {
        int first = ranks[at];
        if (ranges == MOST_RANK_RANGES)
            return arena_printf(arena, "%s and %zu more", text, count - at);
        while (at + 1 < count && ranks[at + 1] - ranks[at] <= 1)
            at++;
        text = arena_printf(arena, "%s%s %d", text, ranges ? "," : "", first);
        if (ranks[at] != first)
            text = arena_printf(arena, "%s-%d", text, ranks[at]);
    }
    return text;
}

static const char *name_pids(struct arena *arena, const struct overview *overview,
                             const struct node_list *nodes)
{
    bool hosts = overview->host_count > 1;
    const char *text = hosts ? "" : arena_printf(arena, "pid%s ", plural(nodes->count));

    for (size_t i = 0; i < nodes->count; i++) {
        const char *host = hosts ? nodes->items[i]->report->host : NULL;
        if (i == MOST_NAMED_PROCESSES)
            return arena_printf(arena, "%s and %zu more", text, nodes->count - i);
        text = arena_printf(arena, "%s%s%s%s%d", text, i ? ", " : "", host ? host : "",
                            host ? ":" : "", nodes->items[i]->process->pid);
    }
    return text;
}

const char *name_processes(struct arena *arena, const struct overview *overview,
                           const struct node_list *nodes)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct LIST_OF(int) ranks = { 0 };
    struct node_list unranked = { 0 };
    struct map seen = { 0 };

    list_each(node, nodes) {
        const struct report_process *process = (*node)->process;
        if (map_get(&seen, (uintptr_t)process))
            continue;
        map_put(&scratch, &seen, (uintptr_t)process, process);
        if (process->rank >= 0 && overview->rank_count > 1)
            list_add(&scratch, &ranks, process->rank);
        else
            list_add(&scratch, &unranked, *node);
    }
    return arena_printf(arena, "%s%s%s",
                        ranks.count ? name_ranks(&scratch, ranks.items, ranks.count) : "",
                        ranks.count && unranked.count ? " and " : "",
                        unranked.count ? name_pids(&scratch, overview, &unranked) : "");
}

static bool folds(const struct node *node)
{
    return node->thread->housekeeping && node->role == ROLE_OTHER;
}

/* It waits for nobody in particular and has no lock, so a like one adds nothing but its id. */
static bool is_interchangeable(const struct node *node)
{
    const struct report_wait *wait = node->thread->wait;

    return wait && !wait->holders.count && !wait->candidates.count && !wait->wakers.count &&
           !node->thread->holds.count;
}

static uint64_t group_key(const struct overview *overview, const struct node *node)
{
    const struct report_thread *thread = node->thread;
    uint64_t key = hash_word(node->stack_key, node->role);

    if (folds(node))
        return 0;
    key = hash_word(key, thread->task != 0);
    /* By name where there is one: the same lock has another address in each process. */
    list_each(hold, &thread->holds)
        key = hold->name ? hash_string(key, hold->name) : hash_word(key, hold->address);
    if (node->role == ROLE_CULPRIT && !node_awaits_ranks(node) && !is_interchangeable(node))
        key = hash_word(key, node->position);
    key = hash_title(key, process_title(node->process));
    if (node->role != ROLE_OTHER && !node_awaits_ranks(node) && overview->report_count == 1)
        key = hash_word(key, (uintptr_t)node->cause);
    key = hash_word(key, thread->wait ? thread->wait->kind : WAIT_KIND_COUNT);
    key = hash_word(hash_word(key, thread->spinning), thread->helper);
    return hash_string(hash_string(key, thread->situation), thread->capture_note);
}

struct group group_of_one(struct node **node)
{
    return (struct group){
        .members = { .items = node, .count = 1, .capacity = 1 },
        .moved_count = (*node)->thread->moved,
        .process_count = 1,
        .idle_seconds = (*node)->thread->idle_seconds,
        .same_wait = true,
        .same_call = true,
    };
}

static void join(struct arena *arena, struct group *group, struct node *node)
{
    const struct node *first = group->members.items[0];
    const char *call = node->thread->system_call;

    group->process_count +=
        node->process != group->members.items[group->members.count - 1]->process;
    group->folded = folds(node);
    group->moved_count += node->thread->moved;
    if (node->thread->idle_seconds < group->idle_seconds)
        group->idle_seconds = node->thread->idle_seconds;
    if (node->thread->wait && first->thread->wait) {
        /* Each report has its own threads, so across reports only the names can agree. */
        group->same_wait &=
            node->report == first->report
                ? node_wait_key(node) == node_wait_key(first)
                : string_is(wait_object(node->thread->wait), wait_object(first->thread->wait));
    }
    group->same_call &=
        call ? string_is(call, first->thread->system_call) : !first->thread->system_call;
    list_add(arena, &group->members, node);
}

struct group group_of(struct arena *arena, const struct overview *overview,
                      const struct node_list *nodes)
{
    struct group group = group_of_one(nodes->items);

    for (size_t i = 1; i < nodes->count; i++)
        join(arena, &group, nodes->items[i]);
    if (overview->process_count > 1)
        group.processes = name_processes(arena, overview, nodes);
    return group;
}

/* Ranks that spin in a barrier wait for the odd one out, so they must not come before it. */
static bool is_urgent(const struct overview *overview, const struct node *node)
{
    return node->cause && !node_awaits_ranks(node) &&
           (overview->report_count == 1 || node->cause->finding->kind > VERDICT_SPINNING);
}

/* Among ranks, mpirun and its like would always be the odd ones out. */
static bool is_launcher(const struct overview *overview, const struct node *node)
{
    return overview->rank_count > 1 && node->process->rank < 0;
}

static int compare_groups(const void *left, const void *right, void *overview)
{
    const struct group *groups[] = { *(struct group *const *)left, *(struct group *const *)right };
    enum { KEYS = 7 };
    size_t keys[2][KEYS];

    for (size_t i = 0; i < 2; i++) {
        const struct node *node = groups[i]->members.items[0];
        bool urgent = is_urgent(overview, node);
        size_t key[KEYS] = {
            urgent ? node->role : ROLE_OTHER,
            urgent ? (size_t)(VERDICT_COUNT - node->cause->finding->kind) : node->thread->helper,
            urgent ? (uintptr_t)node->report
                   : !node->place->own + 2 * (size_t)is_launcher(overview, node),
            urgent ? node->position : node->place->process_count,
            node->role,
            groups[i]->members.count,
            (uintptr_t)node,
        };
        memcpy(keys[i], key, sizeof key);
    }
    for (size_t k = 0; k < KEYS; k++)
        if (keys[0][k] != keys[1][k])
            return COMPARE(keys[0][k], keys[1][k]);
    return 0;
}

void group_threads(struct overview *overview)
{
    struct arena *arena = &overview->arena;
    struct map groups = { 0 };

    list_each(node, &overview->nodes) {
        uint64_t key = group_key(overview, node);
        node->group = map_get(&groups, key);
        if (node->group) {
            join(arena, node->group, node);
            continue;
        }
        node->group = arena_new(arena, struct group);
        *node->group = group_of_one(arena_copy(arena, (void *)&node, sizeof(void *)));
        map_put(arena, &groups, key, node->group);
        list_add(arena, &overview->groups, node->group);
    }
    if (overview->groups.count)
        qsort_r((void *)overview->groups.items, overview->groups.count, sizeof(void *),
                compare_groups, overview);
    if (overview->process_count > 1)
        list_each(group, &overview->groups)
            (*group)->processes = name_processes(arena, overview, &(*group)->members);
}

/* A process is best described by the thread in the user's code that the fewest others share. */
static bool describes_better(const struct node *node, const struct node *best)
{
    if (node->thread->helper != best->thread->helper)
        return best->thread->helper;
    if (node->place->own != best->place->own)
        return node->place->own;
    if (node->place->own && node->place->process_count != best->place->process_count)
        return node->place->process_count < best->place->process_count;
    return node->role < best->role;
}

static int compare_places(const void *left, const void *right)
{
    const struct node_list *a = &(*(struct code_place *const *)left)->speakers;
    const struct node_list *b = &(*(struct code_place *const *)right)->speakers;

    if (a->count != b->count)
        return COMPARE(a->count, b->count);
    return COMPARE(a->items[0], b->items[0]);
}

void group_processes(struct overview *overview)
{
    struct node *nodes = overview->nodes.items;

    for (size_t at = 0; at < overview->nodes.count;) {
        struct node *best = &nodes[at];
        for (; at < overview->nodes.count && nodes[at].process == best->process; at++)
            if (describes_better(&nodes[at], best))
                best = &nodes[at];
        if (is_launcher(overview, best))
            continue;
        if (!best->place->speakers.count)
            list_add(&overview->arena, &overview->places, best->place);
        list_add(&overview->arena, &best->place->speakers, best);
    }
    sort_pointers(&overview->places, compare_places);
}
