#include "inspector/holders/infer.h"

#include <sys/param.h>

#include "inspector/holders/deduce.h"
#include "inspector/holders/mentions.h"
#include "inspector/model/resource.h"

enum {
    /* These bound the time that a look takes. One lock must leave some for the others. */
    STEPS_PER_LOOK = 4 * 1000 * 1000,
    STEPS_PER_LOCK = STEPS_PER_LOOK / 4,
    /* Of that, for the thorough walk of the threads in which the quick one has found nothing. */
    THOROUGH_STEPS = STEPS_PER_LOCK / 2,
    /* An address that more threads have is common knowledge, and points at none of them. */
    MOST_CANDIDATES = 8,
};

static const char unfollowed_note[] =
    "the lock records no owner, and some threads' code could not be followed to its end";

const struct thread *find_releaser(struct resource *resource, const struct lock_target *target,
                                   struct step_budget *budget)
{
    const struct ownerless_lock lock = { .target = *target };
    struct scene *scene = resource->process->scene;
    struct map asked = { 0 };

    list_each(item, &resource->process->threads) {
        struct thread *thread = *item;
        if (budget->left-- <= 0)
            break;
        if (thread->wait.resource == resource || map_get(&asked, thread->stack->hash))
            continue;
        map_put(&scene->arena, &asked, thread->stack->hash, thread);
        if (find_claim(thread, &lock, false, budget).strength == CLAIM_CLEAR)
            return thread;
    }
    return NULL;
}

struct holder_search {
    struct resource *resource;
    struct arena *arena;
    struct step_budget *budget;
    struct map asked;
    struct holder_list clear, doubtful;
    struct thread_list silent; /* those that were walked and have no claim, the likeliest first */
    bool runner_may_hold;
    bool cut_short; /* one of those was not walked to its end */
    bool infirm;    /* one of the clear claims is not firm */
};

static struct holder releasing_holder(const struct thread *thread, size_t frame)
{
    struct holder holder = inferred_holder(thread, "releases this lock next");

    holder.frame = (struct frame_reference){ REFERS_TO_NATIVE, frame };
    return holder;
}

static bool waits_for(const struct thread *thread, const struct resource *resource)
{
    return thread->wait.resource && thread->wait.resource->address == resource->address;
}

static void add_claim(struct holder_search *search, const struct thread *thread, struct claim claim)
{
    search->infirm |= claim.strength == CLAIM_CLEAR && !claim.firm;
    if (claim.strength != CLAIM_NONE)
        list_add(search->arena, claim.strength == CLAIM_CLEAR ? &search->clear : &search->doubtful,
                 releasing_holder(thread, claim.frame));
}

static void ask(struct holder_search *search, struct thread *thread, bool waiters)
{
    bool waits = waits_for(thread, search->resource);
    /* Waiters for one lock that have equal stacks give equal answers. Of many, one is asked. */
    uint64_t key = waits && search->resource->waiters.count > FEW_THREADS ? thread->stack->hash
                                                                          : (uint64_t)thread->tid;

    if (waits != waiters || map_get(&search->asked, key))
        return;
    map_put(search->arena, &search->asked, key, thread);

    struct claim claim = find_claim(thread, search->resource->ownerless, waits, search->budget);
    search->runner_may_hold |= claim.unsettled && (thread->snapshot->running || thread->wait.timed);
    search->cut_short |= claim.cut_short;
    add_claim(search, thread, claim);
    if (claim.strength == CLAIM_NONE)
        list_add(search->arena, &search->silent, thread);
}

/* While holders are missing. To run out of steps here takes nothing from what has been found. */
static void ask_again_thoroughly(struct holder_search *search)
{
    const struct ownerless_lock *lock = search->resource->ownerless;
    int64_t left = MIN(THOROUGH_STEPS, search->budget->left / 2);

    list_each(thread, &search->silent) {
        if (search->clear.count >= MAX(lock->holds, 1) || left < THOROUGH_STEPS / 16)
            return;

        int64_t granted = left / 2;
        struct step_budget share = { granted };
        add_claim(
            search, *thread,
            find_claim_thoroughly(*thread, lock, waits_for(*thread, search->resource), &share));
        left -= granted - share.left;
        search->budget->left -= granted - share.left;
    }
}

static void ask_all(struct holder_search *search, const struct thread_list *threads, bool waiters)
{
    list_each(thread, threads)
        if (search->budget->left > 0)
            ask(search, *thread, waiters);
}

static void ask_everyone_likely(struct holder_search *search, const struct mentions *mentions,
                                bool waiters)
{
    const struct lock_target *target = &search->resource->ownerless->target;

    ask_all(search, map_get(&mentions->by_address, target->object), waiters);
    /* Among many threads, one that has the very address and will release it is evidence enough. */
    if (search->resource->process->threads.count > FEW_THREADS &&
        search->clear.count == search->resource->ownerless->holds && search->clear.count)
        return;
    ask_all(search, map_get(&mentions->by_block, target->word / LOCK_OFFSET_LIMIT), waiters);
    ask_all(search, map_get(&mentions->by_block, target->word / LOCK_OFFSET_LIMIT - 1), waiters);
    ask_all(search, &mentions->representatives, waiters);
}

static void list_mentioners(struct resource *resource, const struct thread_list *threads)
{
    list_each(thread, threads)
        if ((*thread)->wait.resource != resource &&
            threads->count <= MOST_CANDIDATES + resource->waiters.count)
            list_add(&resource->process->scene->arena, &resource->analysis.candidates,
                     inferred_holder(*thread,
                                     "it has the lock's address in a register or on its stack"));
}

static bool has_unread_runner(const struct process *process)
{
    list_each(thread, &process->threads)
        if ((*thread)->snapshot->running && !(*thread)->stack->count && !(*thread)->helper &&
            thread_is_alive(*thread))
            return true;
    return false;
}

static void infer(struct resource *resource, const struct mentions *mentions, bool thorough,
                  struct step_budget *budget)
{
    struct scene *scene = resource->process->scene;
    const struct ownerless_lock *lock = resource->ownerless;
    struct holder_search search = { .resource = resource,
                                    .arena = &scene->arena,
                                    .budget = budget };
    struct resource_analysis *analysis = &resource->analysis;

    ask_everyone_likely(&search, mentions, false);
    if (!lock->holds || search.clear.count < lock->holds)
        ask_everyone_likely(&search, mentions, true);
    if (thorough && !lock->module)
        ask_again_thoroughly(&search);

    if (budget->left <= 0) {
        analysis->candidates = search.clear;
        analysis->holder_note = "the lock records no owner, and the search for one ran out of time";
    } else if (search.clear.count && !lock->module &&
               (search.runner_may_hold || has_unread_runner(resource->process))) {
        /* Not for a lock with a `module`: a thread that will release it from there has it. */
        analysis->candidates = search.clear;
        analysis->holder_note =
            "the lock records no owner, and a running thread could not be ruled out";
        resource->analysis.holder_doubted = !lock->holds || search.clear.count <= lock->holds;
    } else if (search.infirm && search.cut_short) {
        analysis->candidates = search.clear;
        analysis->holder_note = unfollowed_note;
    } else if (search.clear.count && (!lock->holds || search.clear.count <= lock->holds)) {
        analysis->holders = search.clear;
        if (search.clear.count < lock->holds)
            analysis->holder_note = "not all of its readers were found";
    } else if (search.clear.count || search.doubtful.count) {
        analysis->candidates = search.clear.count ? search.clear : search.doubtful;
        analysis->holder_note =
            "the lock records no owner, and the code does not settle who has it";
        /* A thread that runs and may hold it must not make a possible cycle look healthy. */
        analysis->holder_doubted = !search.clear.count && search.runner_may_hold;
    } else if (!deduce_holder(resource)) {
        list_mentioners(resource, map_get(&mentions->by_address, lock->target.object));
        analysis->holder_note =
            search.cut_short
                ? unfollowed_note
                : "the lock records no owner, and no thread is on its way to release it";
    }
}

void infer_holders(struct scene *scene)
{
    int64_t left = STEPS_PER_LOOK;
    struct map by_process = { 0 };

    list_each(item, &scene->resources) {
        struct resource *resource = *item;
        if (!resource->ownerless)
            continue;
        struct mentions *mentions = map_get(&by_process, resource->process->snapshot->pid);
        if (!mentions) {
            mentions = arena_new(&scene->arena, struct mentions);
            *mentions = find_mentions(resource->process);
            map_put(&scene->arena, &by_process, resource->process->snapshot->pid, mentions);
        }
        int64_t granted = left < STEPS_PER_LOCK ? left : STEPS_PER_LOCK;
        struct step_budget budget = { granted };
        /* The locks that come later must still get their quick walks. */
        infer(resource, mentions, left > STEPS_PER_LOOK / 2, &budget);
        left -= granted - budget.left;
    }
}
