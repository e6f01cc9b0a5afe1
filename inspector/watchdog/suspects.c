#include "inspector/watchdog/suspects.h"

#include <linux/futex.h>
#include <sys/param.h>

#include "base/clock.h"
#include "inspector/capture/cpus.h"
#include "inspector/capture/snapshot.h"

/* What a system call alone says about a wait. */
enum call_class {
    CALM,   /* it cannot be the only kind of wait in a hang */
    PARKED, /* an idle worker, unless the process has a runtime that builds locks from such waits */
    JOINING, /* it takes two for a cycle */
    READING, /* in a cycle only if no thread of its process can run */
    LOCKING,
};

int64_t suspects_patience(const struct watchdog_options *options)
{
    int64_t patience = options->early || options->stall || options->spin ? options->confirm : 0;

    if (options->stall)
        patience = MIN(patience, options->stall);
    return options->spin ? MIN(patience, options->spin) : patience;
}

/*
 * glibc's rwlock sleeps in the same call as its condition variables, which from 2.41 wait on a
 * sequence number. The rwlock waits on a few flags; or, where writers are preferred, on its count
 * of readers with "write-locked" and "readers wait" below it (nptl/pthread_rwlock_common.c).
 */
static bool may_be_rwlock(const struct polled_process *process, uint32_t value)
{
    enum { FLAGS = 3, READER_SHIFT = 3, READERS_HELD_BACK = 6 };

    return (value && value <= FLAGS) || (value % (1 << READER_SHIFT) == READERS_HELD_BACK &&
                                         value >> READER_SHIFT <= process->threads.count);
}

static enum call_class classify_futex(const struct watched_tree *tree,
                                      const struct polled_process *process,
                                      const struct task_call *call)
{
    const uint64_t *args = call->args;
    int operation = (int)args[1];
    uint32_t value = (uint32_t)args[2];
    bool glibc_cancellable =
        (operation & ~FUTEX_PRIVATE_FLAG) == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME);

    if (args[3] && !(tree->options->stall && value))
        return CALM;
    if (futex_may_be_parking(args[0], value, call->sp))
        return LOCKING;
    if (!glibc_cancellable || may_be_rwlock(process, value))
        return LOCKING;
    if (!value || (operation & FUTEX_PRIVATE_FLAG))
        return process->only_native ? CALM : PARKED;
    return tree_poll_find(&tree->poll, (pid_t)value) ? JOINING : LOCKING;
}

static enum call_class classify(const struct watched_tree *tree,
                                const struct polled_process *process,
                                const struct polled_thread *thread)
{
    struct system_call call;

    if (thread->marks & MARK_HARMLESS)
        return CALM;
    arch_identify_call(arch_of_host(), thread->call.number, &call);
    switch (call.kind) {
    case CALL_FUTEX:
        return classify_futex(tree, process, &thread->call);
    case CALL_FUTEX_WAITV:
    case CALL_WRITE:
    case CALL_WRITE_VECTOR:
    case CALL_SEND:
    case CALL_SEND_MESSAGE:
    case CALL_FILE_IO:
    case CALL_FLOCK:
    case CALL_FCNTL:
    case CALL_SEMOP:
    case CALL_VFORK:
    case CALL_CLONE:
    case CALL_CLONE3:
        return LOCKING;
    case CALL_READ:
    case CALL_READ_VECTOR:
    case CALL_RECEIVE:
    case CALL_RECEIVE_MESSAGE:
    case CALL_POLL:
    case CALL_PPOLL:
    case CALL_SELECT:
    case CALL_EPOLL:
    case CALL_EPOLL2:
        return READING;
    default:
        return CALM;
    }
}

static bool is_still(const struct watched_tree *tree, const struct polled_thread *thread)
{
    return time_still(tree, thread) >= suspects_patience(tree->options);
}

static bool is_busy(const struct watched_tree *tree, const struct polled_thread *thread)
{
    return thread->busy.since &&
           tree->poll.time - thread->busy.since >= suspects_patience(tree->options);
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

void suspects_find(const struct watched_tree *tree, struct arena *arena, struct suspects *ret)
{
    list_each(process, &tree->poll.processes) {
        size_t counts[LOCKING + 1] = { 0 }, moving = 0, ticking = 0;
        bool fresh = false, probe = false;

        list_each(thread, &process->threads) {
            probe |= is_due_for_probe(tree, thread);
            if (!is_still(tree, thread)) {
                moving += !may_be_helper(process, thread);
                ticking += !(thread->lasting_marks & MARK_HELPER);
                continue;
            }
            counts[classify(tree, process, thread)]++;
            fresh |= !(thread->marks & MARK_LOOKED_AT);
        }
        if (probe || counts[LOCKING] || counts[JOINING] > 1 || (counts[READING] && !moving) ||
            (counts[PARKED] && !ticking)) {
            list_add(arena, &ret->processes, process->pid);
            ret->fresh |= fresh || probe;
        } else {
            /* Beside threads that run, it is worth only a look that we can easily afford. */
            if (counts[PARKED])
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

static bool is_harmless(const struct watched_tree *tree, const struct report_wait *wait,
                        const struct polled_thread *thread)
{
    return wait && !may_be_lock(tree, wait, thread) && !wait->holders.count &&
           wait->kind != WAIT_JOIN && wait->kind != WAIT_PIPE && wait->kind != WAIT_SOCKET;
}

void suspects_note_look(struct watched_tree *tree)
{
    list_each(process, &tree->poll.processes)
        list_each(thread, &process->threads)
            if (is_still(tree, thread))
                thread->marks |= MARK_LOOKED_AT;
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
    bool lock_waiter;    /* a thread stands in a wait for a lock */
    bool unknown_holder; /* that reading in place could not name */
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
            /* One that naps is stopped with the rest, but its waking makes no new state. */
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
