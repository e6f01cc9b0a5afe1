#include "inspector/findings/leads/purpose.h"

#include <signal.h>
#include <sys/param.h>

#include "inspector/findings/graph/search.h"
#include "inspector/findings/leads/stack_shape.h"
#include "inspector/model/thread_stack.h"

/* Only bounds the cost of a deep recursion. */
enum { DEEPEST = SITUATION_DEPTH };

bool is_sleeper(const struct thread *party)
{
    const struct resource *awaited = party->wait.resource;

    return is_blocked(party) && !party->helper && !awaited->analysis.holders.count &&
           (wait_traits[awaited->kind].awaits_wakeup || awaited->kind == WAIT_BARRIER);
}

bool is_main_party(const struct thread *party)
{
    return party->tid == party->process->snapshot->pid;
}

/* Whether both are in one loop, from which `party` has called a job and `peer` waits for one. */
static bool has_job_unlike(const struct thread *party, const struct thread *peer)
{
    struct parting at;

    if (!find_parting(party, peer, &at) || !calls_through_pointer(party, at.own))
        return false;
    for (size_t i = 1; i <= MIN(at.other, DEEPEST); i++)
        if (is_own_frame(peer, i) && calls_through_pointer(peer, i))
            return false;
    /* Or else it is no pool: `party` has been handed a loop of its own to run. */
    return peer->wait.resource->waiters.count > 1 || party->wait.resource->waiters.count == 1;
}

static bool has_idle_peer(const struct thread *party)
{
    /* Each object's first waiter stands for the others. The bound is for thousands of objects. */
    enum { MOST_COMPARED = 64 };
    size_t compared = 0;

    list_each(item, &party->process->parties) {
        const struct thread *peer = *item;
        if (!is_sleeper(peer) || peer->wait.resource == party->wait.resource ||
            peer != peer->wait.resource->waiters.items[0])
            continue;
        if (has_job_unlike(party, peer))
            return true;
        if (++compared == MOST_COMPARED)
            break;
    }
    return false;
}

/* A condition or a semaphore that is local to an inner call was made for one answer. */
static bool awaits_own_local(const struct thread *party)
{
    /* Enough for the wait's own frames and a few callers. */
    enum { NEARBY_BYTES = 2048 };
    const struct resource *awaited = party->wait.resource;
    const struct registers *registers = &party->snapshot->registers;

    return (awaited->kind == WAIT_CONDVAR || awaited->kind == WAIT_SEMAPHORE) &&
           awaited->waiters.count == 1 &&
           awaited->address - registers->value[party->process->arch->stack_pointer] < NEARBY_BYTES;
}

/* Whether work can come in from outside, so that the main thread may have nothing left to do. */
static bool takes_input(const struct process *process)
{
    list_each(thread, &process->threads) {
        const struct resource *awaited = (*thread)->wait.resource;
        if (awaited && (awaited->reads_input || awaited->serves_clients ||
                        awaited->kind == WAIT_SIGNAL || awaited->kind == WAIT_POLL))
            return true;
    }
    return false;
}

static bool is_joined_by_main(const struct thread *party)
{
    const struct thread *first = party->process->parties.items[0];
    const struct resource *awaited = first->wait.resource;

    return is_main_party(first) && awaited && awaited->kind == WAIT_JOIN &&
           awaited->analysis.holders.count == 1 &&
           holder_party(party->process->scene, awaited->analysis.holders.items) == party;
}

static bool is_in_test(const struct thread *party)
{
    return thread_has_frame(party, DEEPEST,
                            "*::TestBody* Catch::RunContext::* doctest::Context::run* "
                            "boost::unit_test::* test::run_test* test::__rust_begin_short*");
}

static bool is_tearing_down(const struct thread *party)
{
    return thread_has_frame(party, DEEPEST,
                            "*::~* exit __run_exit_handlers *drop_in_place* *_destroy *_fini "
                            "*::stop(* *::Stop(* *::shutdown(* *::Shutdown(* *::close(*");
}

static bool awaits_shutdown(const struct thread *party)
{
    return thread_has_frame(party, DEEPEST,
                            "*Server::Wait* *Server::wait* *ait*hutdown* *ait*erminat* *ait*_quit* "
                            "*ait*Quit* *ait*ignal* *forever* *Forever*");
}

/* A semaphore is how a daemon's handlers pass on an order to reload or to stop. */
static bool may_await_order(const struct thread *party)
{
    const uint64_t orders = SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM) |
                            SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGUSR2) | SIGNAL_BIT(SIGALRM);
    struct host *host = party->process->scene->host;

    return party->wait.resource->kind == WAIT_SEMAPHORE && !awaits_own_local(party) &&
           (!host || host->signals(host, party->process->snapshot)->caught & orders);
}

static enum wait_purpose judge_sleeper(const struct thread *party)
{
    bool is_main = is_main_party(party), top_level = waits_at_top_level(party);
    const struct resource *awaited = party->wait.resource;
    bool one_shot = awaited->analysis.never_idle ||
                    thread_has_frame(party, WAIT_DEPTH,
                                     "*std::*latch::*wait* std::__atomic_futex_unsigned_base::* "
                                     "std::__1::__assoc_*state*");

    if (awaits_shutdown(party))
        return AWAITS_WORK;
    if (is_in_test(party) || is_tearing_down(party))
        return AWAITS_RESULT;
    if (may_await_order(party))
        return PURPOSE_UNKNOWN;
    /* A server's main thread often parks itself once it has started the others. */
    if (is_main && takes_input(party->process))
        return !top_level && (one_shot || awaits_own_local(party)) ? AWAITS_RESULT : AWAITS_WORK;
    /* A timeout on anything else is most often the period of a timer. */
    if (party->wait.timed)
        return one_shot && !top_level ? AWAITS_RESULT : PURPOSE_UNKNOWN;
    if (is_main)
        return one_shot || !top_level || awaited->kind == WAIT_BARRIER ? AWAITS_RESULT
                                                                       : PURPOSE_UNKNOWN;
    if (awaited->waiters.count == 1 && is_joined_by_main(party) && !takes_input(party->process))
        return AWAITS_RESULT;
    if (top_level)
        return PURPOSE_UNKNOWN;
    return one_shot || awaits_own_local(party) || has_idle_peer(party) ? AWAITS_RESULT
                                                                       : PURPOSE_UNKNOWN;
}

enum wait_purpose judge_purpose(const struct thread *party)
{
    if (party->wait.purpose)
        return party->wait.purpose;
    if (party->helper)
        return AWAITS_WORK;
    if (!is_blocked(party) || party->task || party->managed || !party->stack->count ||
        runs_managed_code(party->process))
        return PURPOSE_UNKNOWN;
    if (party->wait.resource->kind == WAIT_JOIN)
        return !awaits_shutdown(party) && (is_tearing_down(party) || is_in_test(party))
                   ? AWAITS_RESULT
                   : PURPOSE_UNKNOWN;
    return is_sleeper(party) ? judge_sleeper(party) : PURPOSE_UNKNOWN;
}

bool is_mid_job(const struct thread *party)
{
    return party->wait.purpose != AWAITS_WORK && !party->task && !party->managed &&
           !runs_managed_code(party->process) && is_beneath_pointer_call(party);
}

static bool awaits_result(const struct thread *party)
{
    return judge_purpose(party) == AWAITS_RESULT;
}

static bool awaits_own_queue(const struct thread *party)
{
    return party->wait.resource->analysis.queued_behind.count;
}

static void add_with_fellows(struct thread_list *chosen, struct map *seen,
                             const struct thread *party)
{
    struct arena *arena = &party->process->scene->arena;
    const struct resource *awaited = party->wait.resource;

    if (map_get(seen, (uintptr_t)awaited))
        return;
    map_put(arena, seen, (uintptr_t)awaited, awaited);
    list_each(fellow, &awaited->waiters)
        if (is_sleeper(*fellow))
            list_add(arena, chosen, *fellow);
}

struct thread_list choose_sleepers(const struct process *process)
{
    static bool (*const tests[])(const struct thread *) = { awaits_own_queue, awaits_result,
                                                            is_mid_job, is_main_party, is_sleeper };
    struct thread_list chosen = { 0 };
    struct map seen = { 0 };

    list_each(party, &process->parties) {
        if (!(*party)->wait.resource || (*party)->helper)
            continue;
        list_each(holder, &(*party)->wait.resource->analysis.holders) {
            const struct thread *needed = holder_party(process->scene, holder);
            if (needed && needed->process == process && is_sleeper(needed))
                add_with_fellows(&chosen, &seen, needed);
        }
    }
    for (size_t i = 0; i < COUNT_OF(tests) && !chosen.count; i++)
        list_each(party, &process->parties)
            if (is_sleeper(*party) && tests[i](*party))
                add_with_fellows(&chosen, &seen, *party);
    return chosen;
}
