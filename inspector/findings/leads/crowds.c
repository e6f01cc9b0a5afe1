/*
 * Workers that pile up deep inside their jobs, as a database's do behind one transaction. What they
 * wait for is the server's own business, so the evidence is a sibling: it has come the same way to
 * the server's loop, and waits there for a client.
 */
#include <sys/param.h>

#include "inspector/findings/leads/leads.h"
#include "inspector/findings/leads/stack_shape.h"

enum {
    /* A wait's own frames: from epoll_wait out to PostgreSQL's lock manager there are five. */
    PLACE_FRAMES = 5,
    /*
     * How much further from the loop than an idle sibling. PostgreSQL's idle helpers are up to 5
     * frames further than its postmaster, and a backend that waits for a lock is 10 or more.
     */
    DEEPER_BY = 8,
    MOST_SIBLINGS = 64, /* distinct stacks; it bounds the cost */
};

static bool has_telling_stack(const struct thread *party)
{
    return is_blocked(party) && !party->helper && !party->task && !party->managed &&
           !runs_managed_code(party->process);
}

static bool awaits_client(const struct resource *awaited)
{
    return awaited->socket ? awaited->reads_input || awaited->serves_clients
                           : awaited->serves_clients && awaited->kind != WAIT_POLL;
}

static bool may_be_held_up(const struct finding_search *search, const struct thread *party)
{
    const struct resource *awaited = party->wait.resource;

    return is_still(party) && !is_explained(search, party) && party->stack->count > DEEPER_BY &&
           party->wait.purpose != AWAITS_WORK && !awaits_client(awaited) &&
           !wait_traits[awaited->kind].awaits_exit && !wait_kind_is_lock(awaited->kind) &&
           awaited->kind != WAIT_SLEEP && !(awaited->kind == WAIT_PIPE && awaited->reads_input);
}

static bool is_deep_in_job(const struct thread *party, const struct thread_list *idlers)
{
    struct parting at;

    list_each(idler, idlers)
        if (find_parting(party, *idler, &at) && at.own >= at.other + DEEPER_BY)
            return true;
    return false;
}

static struct thread_list list_idlers(struct scene *scene)
{
    struct thread_list idlers = { 0 };
    struct map seen = { 0 };

    each_party(party, scene) {
        if (idlers.count < MOST_SIBLINGS && has_telling_stack(party) &&
            awaits_client(party->wait.resource) && !map_get(&seen, party->stack->hash)) {
            map_put(&scene->arena, &seen, party->stack->hash, party);
            list_add(&scene->arena, &idlers, party);
        }
    }
    return idlers;
}

static uint64_t place_key(const struct thread *party)
{
    uint64_t key = 1;

    for (size_t i = 0; i < PLACE_FRAMES; i++)
        key = hash_word(key, party->stack->frames[i].pc);
    return key;
}

/* A busy server's workers are in such a place all the time, but each only briefly. */
static void add_crowd(struct finding_search *search, const struct thread_list *crowd)
{
    struct suspicion lead = { .lead = LEAD_CROWD, .needs_watching = true, .since = INT64_MIN };
    int64_t first = INT64_MAX;

    /* Those that come while it is watched are left out, or a growing crowd would never stand. */
    list_each(party, crowd)
        first = MIN(first, (*party)->progress.since);
    struct thread_list early = { 0 };
    list_each(party, crowd)
        if ((*party)->progress.since - first <= search->when->watch / 4)
            list_add(&search->scene->arena, &early, *party);
    if (early.count < 2)
        return;
    list_each(party, &early) {
        add_culprit(search, &lead, *party);
        lead.waited = MAX(lead.waited, time_waited(*party, search->when));
    }
    list_add(&search->scene->arena, &search->suspicions, lead);
}

void find_crowds(struct finding_search *search)
{
    struct arena *arena = &search->scene->arena;
    struct thread_list idlers = list_idlers(search->scene);
    struct LIST_OF(struct thread_list *) crowds = { 0 };
    struct map by_place = { 0 }, shallow = { 0 };

    each_party(party, search->scene) {
        if (!idlers.count || !has_telling_stack(party) || !may_be_held_up(search, party) ||
            map_get(&shallow, party->stack->hash))
            continue;
        if (!is_deep_in_job(party, &idlers)) {
            map_put(arena, &shallow, party->stack->hash, party);
            continue;
        }
        struct thread_list *crowd = map_get(&by_place, place_key(party));
        if (!crowd) {
            crowd = *list_add(arena, &crowds, arena_new(arena, struct thread_list));
            map_put(arena, &by_place, place_key(party), crowd);
        }
        list_add(arena, crowd, party);
    }
    list_each(crowd, &crowds)
        add_crowd(search, *crowd);
}
