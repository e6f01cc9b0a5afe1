#include "inspector/watchdog/suspects.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "inspector/capture/cpus.h"
#include "inspector/runtimes/libc/futex_guess.h"
#include "inspector/waits/call_class.h"

/* How much a still thread's wait speaks for inspecting its process. Weakest first. */
enum concern {
    CONCERN_NONE,    /* a hang that can be found has some other kind of wait in it too */
    CONCERN_PARKED,  /* an idle worker, unless a runtime builds its locks from such waits */
    CONCERN_JOIN,    /* a cycle needs two of these */
    CONCERN_INPUT,   /* it is in a cycle only if no thread of its process can run */
    CONCERN_BLOCKED, /* on a lock, or on something else that one party must release */
};

int64_t suspects_still_limit(const struct watchdog_options *options)
{
    int64_t patience = options->early || options->stall || options->spin ? options->confirm : 0;

    if (options->stall)
        patience = MIN(patience, options->stall);
    return options->spin ? MIN(patience, options->spin) : patience;
}

static enum concern weigh_futex(const struct watched_tree *tree,
                                const struct polled_process *process,
                                const struct system_call *call, uint64_t sp)
{
    uint32_t value = (uint32_t)call->args[2];

    /* A timed wait is in no deadlock. One on a word that is not 0 may be a lock's, in a stall. */
    if (call_has_timeout(call) && !(tree->options->stall && value))
        return CONCERN_NONE;
    switch (guess_futex_wait(call, sp, process->threads.count)) {
    case GUESS_CONDITION:
        return process->only_native ? CONCERN_NONE : CONCERN_PARKED;
    case GUESS_JOIN:
        return tree_poll_find(&tree->poll, (pid_t)value) ? CONCERN_JOIN : CONCERN_BLOCKED;
    default:
        return CONCERN_BLOCKED;
    }
}

static struct system_call call_of(const struct polled_thread *thread)
{
    struct system_call call;

    arch_identify_call(arch_of_host(), thread->call.number, &call);
    memcpy(call.args, thread->call.args, sizeof call.args);
    return call;
}

static enum concern weigh_wait(const struct watched_tree *tree,
                               const struct polled_process *process,
                               const struct polled_thread *thread)
{
    struct system_call call = call_of(thread);

    if (thread->marks & MARK_HARMLESS)
        return CONCERN_NONE;
    switch (classify_call(call.kind)) {
    case CLASS_FUTEX:
        return weigh_futex(tree, process, &call, thread->call.sp);
    case CLASS_SEMAPHORE:
        return call_has_timeout(&call) ? CONCERN_NONE : CONCERN_BLOCKED;
    case CLASS_FUTEX_SET:
    case CLASS_OUTPUT:
    case CLASS_FILE_LOCK:
    case CLASS_VFORK:
        return CONCERN_BLOCKED;
    case CLASS_INPUT:
    case CLASS_POLL:
        return CONCERN_INPUT;
    default:
        return CONCERN_NONE;
    }
}

static bool is_still(const struct watched_tree *tree, const struct polled_thread *thread)
{
    return time_still(tree, thread) >= suspects_still_limit(tree->options);
}

/* It only ticks, in a timed futex wait: so does a thread that waits for a Java monitor. */
static bool may_retry_lock(const struct watched_tree *tree, const struct polled_process *process,
                           const struct polled_thread *thread)
{
    struct system_call call = call_of(thread);

    return !process->only_native && !(thread->lasting_marks & MARK_HELPER) &&
           classify_call(call.kind) == CLASS_FUTEX && call_has_timeout(&call) &&
           tree->poll.time - thread->worked_at >= suspects_still_limit(tree->options);
}

static bool is_busy(const struct watched_tree *tree, const struct polled_thread *thread)
{
    return thread->busy.since &&
           tree->poll.time - thread->busy.since >= suspects_still_limit(tree->options);
}

static bool yields(const struct watched_tree *tree, const struct polled_thread *thread)
{
    return is_busy(tree, thread) && thread->busy.like_yielding;
}

/* Whether the user has asked for this running thread to be stopped, to see if it spins. */
static bool is_due_for_probe(const struct watched_tree *tree, const struct polled_thread *thread)
{
    const struct watchdog_options *options = tree->options;
    bool probed = thread->probed_at >= thread->busy.since;

    if (options->spin && is_busy(tree, thread))
        return !probed || tree->poll.time - thread->probed_at >= options->spin;
    return options->stall && yields(tree, thread) && !probed;
}

/* A runtime's helper wakes often, and does next to nothing. */
static bool may_be_helper(const struct polled_process *process, const struct polled_thread *thread)
{
    return thread->tid != process->pid && thread->recent_run_time < (uint64_t)MILLISECOND;
}

/* Whether nothing may be left to wake it. A sanitizer's one helper sleeps, and main may be gone. */
static bool may_be_parked(const struct watched_tree *tree, const struct polled_process *process)
{
    size_t parked = 0, sleeping = 0;

    list_each(thread, &process->threads) {
        struct system_call call = call_of(thread);
        struct futex_wait futex;
        if (is_still(tree, thread) && futex_wait_from_call(&call, &futex) && !futex.timed)
            parked++;
        else if (thread->tid != process->pid && classify_call(call.kind) == CLASS_SLEEP)
            sleeping++;
        else if (thread->tid != process->pid || !is_still(tree, thread) || call.kind != CALL_NONE)
            return false;
    }
    return parked && sleeping <= 1;
}

/* By pid: the parents of the processes that may be stopped, frozen or stuck in the kernel. */
static struct map find_parents_of_still(const struct watched_tree *tree, struct arena *arena)
{
    struct map parents = { 0 };

    list_each(process, &tree->poll.processes) {
        bool still = true;
        list_each(thread, &process->threads)
            still &= is_still(tree, thread);
        if (still)
            map_put(arena, &parents, process->parent, process);
    }
    return parents;
}

static bool awaits_child(const struct polled_process *process)
{
    list_each(thread, &process->threads)
        if (classify_call(call_of(thread).kind) == CLASS_CHILD_EXIT)
            return true;
    return false;
}

void suspects_find(const struct watched_tree *tree, struct arena *arena, struct suspects *ret)
{
    struct map parents =
        tree->options->stall ? find_parents_of_still(tree, arena) : (struct map){ 0 };

    list_each(process, &tree->poll.processes) {
        size_t counts[CONCERN_BLOCKED + 1] = { 0 }, moving = 0, ticking = 0;
        bool fresh = false, probe = false;

        list_each(thread, &process->threads) {
            probe |= is_due_for_probe(tree, thread);
            if (!is_still(tree, thread)) {
                moving += !may_be_helper(process, thread);
                if (may_retry_lock(tree, process, thread))
                    fresh |= thread->looked_at <= thread->worked_at;
                else
                    ticking += !(thread->lasting_marks & MARK_HELPER);
                continue;
            }
            counts[weigh_wait(tree, process, thread)]++;
            fresh |= !(thread->marks & MARK_LOOKED_AT);
        }
        if (probe || may_be_parked(tree, process) || counts[CONCERN_BLOCKED] ||
            counts[CONCERN_JOIN] > 1 || (counts[CONCERN_INPUT] && !moving) ||
            (counts[CONCERN_PARKED] && !ticking) ||
            (map_get(&parents, process->pid) && awaits_child(process))) {
            list_add(arena, &ret->processes, process->pid);
            ret->fresh |= fresh || probe;
        } else {
            /* Beside threads that run, it is worth only a look that we can easily afford. */
            if (counts[CONCERN_PARKED])
                list_add(arena, &ret->processes, process->pid);
            ret->others_fresh |= fresh;
        }
    }
}

/* Hand-made mutexes sleep on their owner's id, or on a 2 for "locked, with waiters". */
static bool may_be_lock(const struct watched_tree *tree, const struct report_wait *wait,
                        const struct polled_thread *thread)
{
    uint32_t value = (uint32_t)thread->call.args[2];

    return wait && (wait_kind_is_lock(wait->kind) ||
                    (wait->kind == WAIT_FUTEX &&
                     (value == 2 || tree_poll_find(&tree->poll, (pid_t)(value & FUTEX_TID_MASK)))));
}

/*
 * Whether the wait has no holder, and will have none for as long as it lasts. The other end of a
 * pipe or socket can change hands meanwhile, and a later look may identify a joined thread.
 */
static bool is_harmless(const struct watched_tree *tree, const struct report_wait *wait,
                        const struct polled_thread *thread)
{
    return wait && !may_be_lock(tree, wait, thread) && !wait->holders.count &&
           wait->kind != WAIT_JOIN && wait->kind != WAIT_PIPE && wait->kind != WAIT_SOCKET;
}

void suspects_note_look(struct watched_tree *tree)
{
    list_each(process, &tree->poll.processes)
        list_each(thread, &process->threads) {
            if (is_still(tree, thread))
                thread->marks |= MARK_LOOKED_AT;
            if (may_retry_lock(tree, process, thread))
                thread->looked_at = tree->poll.time;
        }
}

void suspects_clear_harmless(struct watched_tree *tree, const struct report *report)
{
    list_each(process, &report->processes) {
        list_each(thread, &process->threads) {
            struct polled_thread *known = tree_poll_find(&tree->poll, thread->tid);
            if (known && is_still(tree, known) && is_harmless(tree, thread->wait, known))
                known->marks |= MARK_HARMLESS;
        }
    }
}

struct open_questions {
    bool lock_waiter;    /* a still thread waits for a lock */
    bool unknown_holder; /* and reading in place could not name its holder */
    bool yielder;
    struct pid_list busy_holders;
};

static void list_questions(const struct watched_tree *tree, const struct report_process *process,
                           struct arena *arena, struct open_questions *ret)
{
    list_each(thread, &process->threads) {
        const struct polled_thread *known = tree_poll_find(&tree->poll, thread->tid);
        const struct report_wait *wait = thread->wait;

        ret->yielder |= known && yields(tree, known);
        if (!known || !is_still(tree, known) || !may_be_lock(tree, wait, known) ||
            wait->kind == WAIT_FILE_LOCK)
            continue;
        ret->lock_waiter = true;
        ret->unknown_holder |= !wait->holders.count;
        list_each(holder, &wait->holders) {
            const struct polled_thread *busy = tree_poll_find(&tree->poll, holder->tid);
            if (tree->options->stall && busy && is_busy(tree, busy) &&
                !pid_list_has(&ret->busy_holders, holder->tid))
                list_add(arena, &ret->busy_holders, holder->tid);
        }
    }
}

static void plan_process(struct watched_tree *tree, const struct report_process *process,
                         struct arena *arena, struct stop_plan *ret)
{
    struct open_questions open = { 0 };
    size_t planned = ret->threads.count;

    list_questions(tree, process, arena, &open);
    bool all_standing = open.lock_waiter && (open.unknown_holder || open.yielder);
    list_each(thread, &process->threads) {
        struct polled_thread *known = tree_poll_find(&tree->poll, thread->tid);
        if (!known)
            continue;
        bool probe = is_due_for_probe(tree, known);
        if (probe || (open.lock_waiter && yields(tree, known)) ||
            pid_list_has(&open.busy_holders, thread->tid)) {
            ret->state = hash_word(hash_word(ret->state, thread->tid),
                                   probe ? tree->poll.time : known->busy.since);
            known->probed_at = probe ? tree->poll.time : known->probed_at;
            ret->runners = true;
        } else if (all_standing && is_still(tree, known)) {
            /*
             * A thread in a timed wait is stopped too, but is left out of the state, since each of
             * its wake-ups would allow another stop.
             */
            if (thread->wait && !thread->wait->timed)
                ret->state = hash_word(hash_word(ret->state, thread->tid), known->still_since);
        } else {
            continue;
        }
        list_add(arena, &ret->threads, thread->tid);
    }
    if (ret->threads.count > planned)
        list_add(arena, &ret->processes, process->pid);
}

void suspects_plan_stops(struct watched_tree *tree, const struct report *report,
                         struct arena *arena, struct stop_plan *ret)
{
    list_each(process, &report->processes)
        plan_process(tree, process, arena, ret);
}
