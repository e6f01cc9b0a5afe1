#include "inspector/holders/holds/holds.h"

#include <sys/param.h>

#include "inspector/holders/claim.h"
#include "inspector/holders/holds/history.h"
#include "inspector/holders/holds/replay.h"
#include "inspector/model/tasks.h"

enum {
    /* These bound the time that a report takes. One party must leave some for the others. */
    STEPS_PER_REPORT = 3 * 1000 * 1000,
    STEPS_PER_PARTY = STEPS_PER_REPORT / 6,
    /* Each call and each write is compared with all of them. */
    MOST_TARGETS = 16,
};

/* A lock that someone waits for, and the evidence that a party holds it. */
struct awaited_hold {
    const struct resource *resource;
    const struct holder *holder;
};

struct awaited_holds LIST_OF(struct awaited_hold);

struct hold_search {
    struct thread *party;
    struct thread *thread; /* whose stack it is: the party, or its carrier */
    struct thread_view view;
    struct history history;
    struct step_budget budget;
};

static void add_hold(struct thread *party, struct hold hold)
{
    list_each(known, &party->holds) {
        if (!hold.address || known->address != hold.address)
            continue;
        if (!known->name)
            known->name = hold.name;
        if (!known->taken_at.code && !known->taken_at.function && !known->taken_at.file)
            known->taken_at = hold.taken_at;
        known->leaked |= hold.leaked;
        return;
    }
    list_add(&party->process->scene->arena, &party->holds, hold);
}

static bool waits_for(const struct thread *party, uint64_t lock)
{
    return party->wait.resource && party->wait.resource->address == lock;
}

/* An acquire that has begun, and that the party now waits in, took nothing. */
static bool is_candidate(const struct hold_search *search, const struct acquire *acquire,
                         const struct hold *hold)
{
    return acquire->fates & FATE_HELD &&
           !(waits_for(search->party, hold->address) &&
             (user_lines_equal(&acquire->line, &search->history.here) ||
              (hold->release.kind == REFERS_TO_NATIVE && acquire->frame < hold->release.index)));
}

/*
 * The acquire that gave the party this hold: one that is held on every way, or else the only one
 * that can be. One that some way releases, or whose lock is unknown, needs a release still to come.
 */
static const struct acquire *find_acquire(const struct hold_search *search, const struct hold *hold)
{
    const struct acquires *acquires = &search->history.acquires;
    bool will_release = hold->release.kind == REFERS_TO_NATIVE, ambiguous = false;
    const struct acquire *only = NULL;

    for (size_t i = acquires->overflowed ? 0 : acquires->count; i-- > 0;) {
        const struct acquire *acquire = &acquires->items[i];
        if ((acquire->lock && acquire->lock != hold->address) ||
            !is_candidate(search, acquire, hold))
            continue;
        if (acquire->lock && acquire->fates == FATE_HELD)
            return acquire;
        ambiguous |= only && !user_lines_equal(&only->line, &acquire->line);
        only = only && only->lock ? only : acquire;
    }
    if (!only || ambiguous || !search->history.complete)
        return NULL;
    if (!only->lock)
        return will_release && hold->release.index == only->frame &&
                       !search->history.hidden_calls[only->frame]
                   ? only
                   : NULL;
    return will_release || !(only->fates & FATE_RELEASED) ? only : NULL;
}

static enum ownership recorded_ownership(const struct thread *thread, uint64_t lock,
                                         enum wait_kind kind)
{
    enum ownership ownership = OWNERSHIP_UNRECORDED;

    each_runtime_with(ownership, runtime, thread->process)
        if (!ownership)
            ownership = runtime->ownership(thread, lock, kind);
    return ownership;
}

/*
 * A frame that has the lock by a guard, and that never returns, has not leaked it. libc's frames
 * are not replayed to their end, so its own locks are left alone.
 */
static bool is_leaked(const struct hold_search *search, const struct hold *hold,
                      struct lock_future future, const struct acquire *acquire)
{
    const struct thread *thread = search->thread;

    return future.kind == FUTURE_KEEPS && search->history.complete && !thread->snapshot->running &&
           !thread->managed && !waits_for(thread, hold->address) &&
           !is_libc_code(thread->process, hold->address) &&
           !(acquire && (acquire->frame >= future.frame || acquire->frame != acquire->line.frame));
}

/* `recorded` says that it is a pthread lock that names this thread as its owner. */
static void trace_hold(struct hold_search *search, struct hold hold, bool recorded)
{
    struct lock_future future = { FUTURE_UNKNOWN, 0 };

    if (recorded)
        future = find_future(&search->view, hold.address, &search->budget);
    if (future.kind == FUTURE_RELEASES)
        hold.release = (struct frame_reference){ REFERS_TO_NATIVE, future.frame };

    const struct acquire *acquire = find_acquire(search, &hold);
    /* What an interpreter took for its program has no native line. An extension's acquire has. */
    if (acquire && (!search->party->managed ||
                    (acquire->line.site.file && acquire->line.frame == acquire->frame)))
        hold.taken_at = acquire->line.site;
    hold.leaked = is_leaked(search, &hold, future, acquire);
    add_hold(search->party, hold);
}

static void trace_awaited(struct hold_search *search, const struct awaited_hold *awaited)
{
    const struct resource *resource = awaited->resource;

    trace_hold(search,
               (struct hold){ .address = resource->address, .release = awaited->holder->frame },
               awaited->holder->confidence == CONFIDENCE_PROVEN &&
                   recorded_ownership(search->thread, resource->address, resource->kind) ==
                       OWNERSHIP_OWNS);
}

static bool has_hold(const struct thread *party, uint64_t lock)
{
    list_each(hold, &party->holds)
        if (hold->address == lock)
            return true;
    return false;
}

/* Nobody waits for it, so the evidence is its own record, or else a past and a future that agree.
 */
static void confirm_unawaited(struct hold_search *search, const struct acquire *acquire)
{
    enum ownership ownership =
        recorded_ownership(search->thread, acquire->lock, protocol_kind(acquire->protocol));
    struct hold hold = { .address = acquire->lock };

    if (ownership == OWNERSHIP_OWNS)
        trace_hold(search, hold, true);
    if (ownership != OWNERSHIP_UNRECORDED || acquire->fates & FATE_RELEASED ||
        acquire->lock == search->history.let_go || is_free_now(acquire, &search->view.memory) ||
        is_libc_code(search->view.process, acquire->lock))
        return;

    const struct ownerless_lock lock = { .target = { acquire->protocol, acquire->lock,
                                                     acquire->lock } };
    struct claim claim = find_claim(search->thread, &lock, false, &search->budget);
    hold.release = (struct frame_reference){ REFERS_TO_NATIVE, claim.frame };
    if (claim.strength == CLAIM_CLEAR && claim.frame >= acquire->frame)
        trace_hold(search, hold, false);
}

/* This finds the locks whose acquire was not seen, or was seen without its address. */
static void add_owned_locks(struct hold_search *search)
{
    struct later_releases releases = find_later_releases(&search->view, &search->budget);

    for (size_t i = 0; i < releases.count; i++) {
        const struct lock_event *release = &releases.items[i];
        if (!has_hold(search->party, release->lock) &&
            recorded_ownership(search->thread, release->lock, protocol_kind(release->protocol)) ==
                OWNERSHIP_OWNS)
            trace_hold(search, (struct hold){ .address = release->lock }, true);
    }
}

static struct lock_targets awaited_targets(const struct process *process,
                                           const struct awaited_holds *own)
{
    struct lock_targets targets = { 0 };

    list_each(awaited, own)
        if (awaited->resource->ownerless && targets.count < MOST_TARGETS)
            list_add(&process->scene->arena, &targets, awaited->resource->ownerless->target);
    return targets;
}

static void find_party_holds(struct thread *party, const struct awaited_holds *own,
                             const struct map *awaited_locks, struct step_budget *budget)
{
    struct thread *carrier = party->task ? party->task->carrier : NULL;
    int64_t granted = MIN(budget->left, STEPS_PER_PARTY);
    struct hold_search search = { .party = party,
                                  .thread = carrier ? carrier : party,
                                  .budget = { granted } };

    each_runtime_with(list_holds, runtime, party->process)
        runtime->list_holds(party);
    if (granted > 0 && search.thread->tid && search.thread->stack->count) {
        struct lock_targets targets = awaited_targets(party->process, own);
        search.view = view_thread(search.thread);
        search.history = find_history(&search.view, &targets, &search.budget);
    }
    list_each(awaited, own)
        trace_awaited(&search, awaited);
    for (size_t i = 0; i < search.history.acquires.count; i++) {
        const struct acquire *acquire = &search.history.acquires.items[i];
        if (acquire->lock && acquire->fates & FATE_HELD && !has_hold(party, acquire->lock) &&
            !map_get(awaited_locks, hash_word((uintptr_t)party->process, acquire->lock)))
            confirm_unawaited(&search, acquire);
    }
    add_owned_locks(&search);
    thread_view_deinit(&search.view);
    budget->left -= granted - search.budget.left;
}

/* A writer that only waits ahead of a reader is listed as that reader's holder, and has nothing. */
static bool only_queues(const struct thread *party, const struct resource *resource)
{
    return party->wait.resource != resource && waits_for(party, resource->address) &&
           !resource->ownerless && resource->prepare;
}

static void index_holders(const struct resource *resource, struct map *by_party)
{
    struct scene *scene = resource->process->scene;

    list_each(holder, &resource->analysis.holders) {
        const struct thread *party = holder->alive ? holder_party(scene, holder) : NULL;
        /* Another process has a shared lock at an address of its own. */
        if (!party || party->process != resource->process || only_queues(party, resource))
            continue;
        struct awaited_holds *own = map_get(by_party, (uintptr_t)party);
        if (!own) {
            own = arena_new(&scene->arena, struct awaited_holds);
            map_put(&scene->arena, by_party, (uintptr_t)party, own);
        }
        list_add(&scene->arena, own, (struct awaited_hold){ resource, holder });
    }
}

/* Runtimes may list a lock twice, or for the thread that a task is on. */
static void gather_listed_holds(struct thread *party)
{
    struct thread *carrier = party->task ? party->task->carrier : NULL;
    struct hold_list own = party->holds;

    party->holds = (struct hold_list){ 0 };
    list_each(hold, &own)
        add_hold(party, *hold);
    if (!carrier)
        return;
    list_each(hold, &carrier->holds)
        add_hold(party, *hold);
    carrier->holds.count = 0;
}

void find_holds(struct scene *scene, const struct thread_list *parties)
{
    struct step_budget budget = { STEPS_PER_REPORT };
    struct map by_party = { 0 }, awaited_locks = { 0 }, done = { 0 };
    struct process *latest = NULL;

    each_party(party, scene)
        gather_listed_holds(party);
    list_each(item, &scene->resources) {
        const struct resource *resource = *item;
        if (!resource->address || !wait_kind_is_lock(resource->kind))
            continue;
        index_holders(resource, &by_party);
        map_put(&scene->arena, &awaited_locks,
                hash_word((uintptr_t)resource->process, resource->address), resource);
    }
    list_each(party, parties) {
        const struct awaited_holds *own = map_get(&by_party, (uintptr_t)*party);
        if (map_get(&done, (uintptr_t)*party))
            continue;
        map_put(&scene->arena, &done, (uintptr_t)*party, *party);
        /* If it were kept, decoded code would be a quarter of a batch's memory. */
        if (latest && latest != (*party)->process)
            code_reader_deinit(&latest->code);
        latest = (*party)->process;
        find_party_holds(*party, own ? own : &(struct awaited_holds){ 0 }, &awaited_locks, &budget);
    }
}
