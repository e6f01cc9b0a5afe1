#include "inspector/explain/explain.h"
#include "inspector/explain/halted.h"
#include "inspector/explain/leads.h"
#include "inspector/explain/loops.h"
#include "inspector/explain/wakers.h"
#include "inspector/model/resource.h"
#include "inspector/model/tasks.h"
#include "inspector/report/labels.h"
#include "unwind/variables/variables.h"

static const char *who(const struct thread *thread, struct arena *arena)
{
    if (thread->task)
        return party_label(arena, thread->task->facts.name, 0, thread->task->facts.id);

    const char *name = find_runtime_name(thread, arena);
    return party_label(arena, name ? name : thread->snapshot->name, thread->tid, 0);
}

static size_t count_tasks(const struct thread_list *parties)
{
    size_t tasks = 0;

    list_each(party, parties)
        tasks += (*party)->task != NULL;
    return tasks;
}

/* The lock's own waiters, and the victims that wait for it through another resource. */
static size_t count_waiters(const struct suspicion *finding)
{
    size_t count = finding->lock->waiters.count;

    list_each(victim, &finding->victims) {
        const struct resource *awaited = (*victim)->wait.resource;
        count +=
            awaited && awaited != finding->lock && resources_are_one_lock(awaited, finding->lock);
    }
    return count;
}

static const char *count_behind(size_t count, bool plural, struct arena *arena)
{
    if (!count)
        return "";
    return arena_printf(arena, ", %zu more %s stuck behind %s", count, count == 1 ? "is" : "are",
                        plural ? "them" : "it");
}

static const char *describe_timeout(const struct suspicion *cycle)
{
    bool seen = false, unseen = false;

    if (cycle->kind == VERDICT_DEADLOCK)
        return "";
    list_each(thread, &cycle->culprits) {
        unseen |= (*thread)->wait.resource->timeout_unseen;
        seen |= (*thread)->wait.timed && !(*thread)->wait.resource->timeout_unseen;
    }
    return unseen && !seen ? ", for good unless a socket has a timeout"
                           : " until a timeout breaks the cycle";
}

static const char *summarise_cycle(const struct suspicion *finding, struct arena *arena)
{
    const struct thread *first = finding->culprits.items[0];
    size_t count = finding->culprits.count, tasks = count_tasks(&finding->culprits);
    const char *timeout = describe_timeout(finding);
    const char *behind = count_behind(finding->victims.count, count > 1, arena);

    if (count > 1)
        return arena_printf(arena, "%s wait for each other%s%s",
                            count_parties(arena, count - tasks, tasks), timeout, behind);
    return arena_printf(arena, "%s waits for %s, which %s%s%s", who(first, arena),
                        first->wait.resource->description,
                        wait_kind_is_lock(first->wait.resource->kind) ? "it holds itself"
                                                                      : "only it could provide",
                        timeout, behind);
}

static const char *summarise_open_cycle(const struct suspicion *cycle, struct arena *arena)
{
    enum { MOST_NAMED = 4 };
    const char *waits = "";
    const struct holder *doubted = NULL;

    list_each(thread, &cycle->culprits)
        if ((*thread)->wait.resource->analysis.holder_doubted)
            doubted = (*thread)->wait.resource->analysis.candidates.items;
    for (size_t i = 0; i < cycle->culprits.count && i < MOST_NAMED; i++)
        waits =
            arena_printf(arena, "%s%s waits for %s; ", waits, who(cycle->culprits.items[i], arena),
                         cycle->culprits.items[i]->wait.resource->description);
    if (doubted)
        return arena_printf(arena, "%sthat is a deadlock, unless %s", waits,
                            doubted->confidence == CONFIDENCE_PROVEN
                                ? "another thread releases it for its owner"
                                : "a running thread is the holder");
    return arena_printf(arena, "%sonly %s could end this", waits,
                        cycle->way_out.kind ? "something from outside"
                                            : "a thread that is now idle");
}

static const char *describe_standstill(const struct thread *thread, struct arena *arena)
{
    const char *halt = describe_halt(thread, arena);

    if (halt)
        return halt;
    if (thread->wait.resource && thread->wait.resource->kind == WAIT_SLEEP)
        return "sleeps";
    if (thread->wait.resource)
        return arena_printf(arena, "waits for %s", thread->wait.resource->description);
    return thread->progress.spins ? "spins" : "does not run";
}

static const char *summarise_lock(const struct suspicion *finding, struct arena *arena)
{
    const struct resource *lock = finding->lock;
    const struct thread *culprit = finding->culprits.items[0];
    size_t stuck = finding->victims.count + finding->holder_unknown;
    size_t waiters = count_waiters(finding), tasks = count_tasks(&lock->waiters);
    const char *subject =
        waiters == 1 ? arena_printf(arena, "%s waits", who(lock->waiters.items[0], arena))
                     : arena_printf(arena, "%s wait", count_parties(arena, waiters - tasks, tasks));
    const char *waiting = arena_printf(arena, "%s for %s", subject, lock->description);
    const char *behind =
        count_behind(stuck > waiters && !finding->lead ? stuck - waiters : 0, waiters > 1, arena);

    if (!finding->holder_unknown)
        return arena_printf(arena, "%s%s; its holder, %s, %s", waiting, behind, who(culprit, arena),
                            describe_standstill(culprit, arena));
    if (!lock->analysis.holders.count)
        return arena_printf(arena, "%s%s; its holder is unknown", waiting, behind);
    return arena_printf(arena, "%s%s; its holder %s", waiting, behind,
                        lock->analysis.lost_in_fork ? "was lost in a fork" : "is gone");
}

static const char *summarise_spin(const struct suspicion *finding, struct arena *arena)
{
    struct thread *thread = finding->culprits.items[0];
    const char *polled = finding->polled_word ? name_global_object(thread->process->space,
                                                                   finding->polled_word, arena)
                                              : NULL;

    return arena_printf(arena, "%s %s%s%s%s", who(thread, arena),
                        thread->progress.spin.yields ? "loops on sched_yield"
                                                     : "burns CPU without getting anywhere",
                        polled ? ", watching " : "", polled ? polled : "",
                        count_behind(finding->victims.count, false, arena));
}

static const char *summarise(const struct suspicion *finding, struct arena *arena)
{
    size_t count = finding->culprits.count + finding->victims.count;
    size_t tasks = count_tasks(&finding->culprits) + count_tasks(&finding->victims);
    bool all_stopped = true;

    if (finding->halted && !finding->lock)
        return summarise_halted(finding, who, arena);
    if (finding->culprits_move && !finding->lock)
        return summarise_loop(finding, who(finding->culprits.items[0], arena), arena);
    if (rests_on_wakers(finding))
        return summarise_wakers(finding, who, arena);
    if (finding->lead == LEAD_CYCLE)
        return summarise_open_cycle(finding, arena);
    if (finding->is_cycle)
        return summarise_cycle(finding, arena);
    if (is_about_sleepers(finding))
        return summarise_sleepers(finding, who, arena);
    if (finding->lock)
        return summarise_lock(finding, arena);
    if (finding->kind == VERDICT_SPINNING)
        return summarise_spin(finding, arena);
    list_each(thread, &finding->culprits)
        all_stopped &= thread_is_suspended((*thread)->snapshot);
    if (all_stopped)
        return "the process is stopped";
    return arena_printf(
        arena, "%s with no timeout: an idle program, or a wake-up that was lost",
        count > 1 ? arena_printf(arena, "all %s wait", count_parties(arena, count - tasks, tasks))
        : tasks   ? "its one task waits"
                  : "its one thread waits");
}

static bool cycle_has(const struct suspicion *finding, enum wait_kind kind)
{
    list_each(thread, &finding->culprits)
        if ((*thread)->wait.resource->kind == kind)
            return true;
    return false;
}

static const char *hint_for_cycle(const struct suspicion *finding)
{
    const struct resource *first = finding->culprits.items[0]->wait.resource;
    bool streams = false;
    bool all_read = true, all_lock = true, one_rwlock = true, input = false, output = false;

    list_each(thread, &finding->culprits) {
        const struct resource *awaited = (*thread)->wait.resource;
        streams |= wait_traits[awaited->kind].is_stream;
        all_read &= awaited->reads_input;
        all_lock &= wait_kind_is_lock(awaited->kind);
        one_rwlock &= awaited->kind == WAIT_RWLOCK && awaited->address == first->address;
        input |= awaited->reads_input;
        output |=
            !awaited->reads_input && (awaited->kind == WAIT_PIPE || awaited->kind == WAIT_SOCKET);
    }
    if (input && output)
        return "one stream is read while another is full, as with a child's stdout and stderr: "
               "serve them all at once, with poll or a thread for each";
    if (streams && cycle_has(finding, WAIT_CHILD))
        return "read a child's output, and close its input, before waiting for it to exit";
    if (streams && finding->culprits.count == 1)
        return all_read ? "close the other end in this process, or end of file can never come"
                        : "nothing else can read what it writes";
    if (streams && !all_lock)
        return all_read
                   ? "each side waits for the other to speak first"
                   : "each side must go on reading while it writes: use poll, or another thread";
    if (cycle_has(finding, WAIT_JOIN))
        return "a thread must not be joined by one that has what it needs in order to finish";
    if (one_rwlock)
        return "a thread must not ask again for an rwlock that it holds: a read lock cannot be "
               "upgraded, and a queued writer can keep a second one out";
    if (finding->culprits.count > 1)
        return all_lock ? "take these locks in the same order everywhere" : NULL;
    if (first->kind == WAIT_FILE_LOCK)
        return "such a lock belongs to the open file, so a second open of that file conflicts";
    return first->kind == WAIT_ONCE
               ? "the initialiser calls something that needs it to have finished"
               : "a function that holds this lock calls one that takes it again";
}

/* `awaited` is what the lock's holder waits for. */
static const char *hint_for_holder(const struct resource *awaited)
{
    if (awaited->kind == WAIT_CHANNEL)
        return "a lock stays held while its holder waits on a channel: unlock first, or select "
               "with a timeout";
    if (wait_kind_is_lock(awaited->kind))
        return NULL;
    return "a lock stays held while its holder waits: unlock first, or limit how long it may wait";
}

static const char *hint_for_shape(const struct suspicion *finding)
{
    const struct resource *awaited = finding->culprits.items[0]->wait.resource;

    if (finding->halted)
        return hint_for_halted(finding);
    if (finding->peer_hang)
        return "dump that process for the whole of its hang";
    if (finding->culprits_move)
        return hint_for_loop(finding);
    if (rests_on_wakers(finding))
        return hint_for_wakers(finding);
    if (is_about_sleepers(finding))
        return hint_for_sleepers(finding);
    if (finding->lead == LEAD_HELD_LOCK && awaited && awaited->kind == WAIT_SPINLOCK)
        return "the waiters may be taking turns; if not, look for a way out that skips the unlock";
    if (finding->lead == LEAD_HELD_LOCK)
        return "the waiters would do what the holder does: if that is to wait for work, they are "
               "idle; if for a reply, it is late";
    if (finding->lead == LEAD_SLOW_READER)
        return "the reader is due to run again; if it never reads, this is a stall";
    if (finding->lead == LEAD_SLOW_WRITER)
        return "the writer is due to run again; if it never writes, this is a stall";
    if (finding->lead == LEAD_CYCLE && finding->way_out.kind == WAY_OUT_USUAL)
        return "an idle service looks like this; if this is none, each side waits for the other to "
               "act first";
    if (finding->is_cycle)
        return hint_for_cycle(finding);
    if (finding->kind == VERDICT_ABANDONED)
        return "look for a return, an exception or a cancellation that skips the unlock";
    if (finding->kind == VERDICT_STALLED && awaited && awaited->kind == WAIT_CONDVAR)
        return "waiting on a condition releases only its own mutex; any other lock stays held";
    if (finding->kind == VERDICT_STALLED && awaited && finding->lock && !finding->holder_unknown)
        return hint_for_holder(awaited);
    return NULL;
}

/* The most particular wins: as a rule a lock's own, then the situation's, then the shape's. */
static const char *find_hint(const struct suspicion *finding, const struct situation *situation)
{
    const char *of_lock = finding->lock ? finding->lock->hint : NULL;

    list_each(thread, &finding->culprits)
        if ((finding->is_cycle || is_about_sleepers(finding) || finding->kind == VERDICT_ASLEEP) &&
            (*thread)->wait.resource && (!of_lock || (*thread)->wait.resource->kind == WAIT_GIL))
            of_lock = (*thread)->wait.resource->hint;
    if (situation->hint && (!of_lock || situation->decisive))
        return situation->hint;
    return of_lock ? of_lock : hint_for_shape(finding);
}

static void list_parties(const struct thread_list *parties, struct arena *arena,
                         struct pid_list *threads_ret, struct task_references *tasks_ret)
{
    for (size_t i = 0; i < parties->count; i++) {
        const struct thread *party = parties->items[i];
        if (party->task)
            list_add(
                arena, tasks_ret,
                (struct task_reference){ party->process->snapshot->pid, party->task->facts.id, i });
        else
            list_add(arena, threads_ret, party->tid);
    }
}

struct report_finding explain_finding(const struct suspicion *finding, struct arena *arena)
{
    struct report_finding shown = {
        .kind = finding->kind,
        .lead = finding->lead,
        .confidence = finding->lead ? CONFIDENCE_INFERRED : finding->confidence,
        .summary = finding->peer_hang
                       ? summarise_peer(finding, summarise(finding->peer_hang, arena), who, arena)
                       : summarise(finding, arena),
        .way_out = arena_strdup(arena, finding->way_out.text),
        .holder_unknown = finding->holder_unknown,
        .timer_may_end = finding->way_out.by_timer,
    };
    struct situation situation = { 0 };

    list_each(thread, &finding->culprits) {
        struct situation own = situation.hint ? situation : explain_situation(*thread);
        if (!situation.hint && own.text && (own.hint || !situation.text)) {
            situation = own;
            shown.situation = arena_printf(arena, "%s is %s", who(*thread, arena), own.text);
        }
    }
    list_parties(&finding->culprits, arena, &shown.threads, &shown.tasks);
    list_parties(&finding->victims, arena, &shown.blocked, &shown.blocked_tasks);
    shown.hint = find_hint(finding, &situation);
    return shown;
}
