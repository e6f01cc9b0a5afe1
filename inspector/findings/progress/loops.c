#include "inspector/findings/progress/loops.h"

#include "base/clock.h"
#include "inspector/holders/code/endless_loop.h"

enum {
    /*
     * Looks that must find the same loop, and how many are needed for each that does not. A running
     * thread's memory is read later than its registers, so the run on paper can go astray.
     */
    LOOP_HITS = 3,
    HITS_FOR_A_MISS = 2,
    LEAST_EMPTY_READS = 1000,
    /* One that follows a growing file sleeps after each read. Our own stops count as sleeps too. */
    READS_FOR_A_SLEEP = 20,
};
/* One that takes longer between its reads has other things to do, and only checks for input. */
static const uint64_t longest_empty_read = 25 * MICROSECOND;

static void restart(struct loop_record *record, const struct thread_snapshot *snapshot, int64_t now)
{
    *record = (struct loop_record){ .since = now,
                                    .reading = snapshot->reading,
                                    .first_effort = snapshot->effort,
                                    .first_sleeps = snapshot->sleeps };
}

static bool may_be_in_loop(const struct thread *thread)
{
    const struct resource *awaited = thread->wait.resource;

    return !thread->helper && thread->process->arch && thread->snapshot->registers.known &&
           (awaited ? awaited->kind == WAIT_SLEEP : thread->snapshot->running);
}

void follow_loop(struct thread *thread, const struct look_time *when, struct step_budget *budget)
{
    const struct thread_snapshot *snapshot = thread->snapshot;
    struct loop_record *record = &thread->progress.loop;
    struct endless_loop turn;

    if (when->first || !record->first_effort.known ||
        record->first_effort.bytes != snapshot->effort.bytes ||
        record->first_effort.faults != snapshot->effort.faults)
        restart(record, snapshot, when->now);
    else if (record->reading == snapshot->reading && !record->hits)
        return;
    record->reading = snapshot->reading;
    if (!snapshot->effort.known || !may_be_in_loop(thread) || budget->left <= 0)
        return;
    if (!find_endless_loop(thread, budget, &turn)) {
        /* Of the places in a loop that sleeps, only the sleep is sure to be understood. */
        record->misses += !(record->turn.sleeps && snapshot->running);
        return;
    }
    /* Its mutex may be in a register that only a stop shows, as when a lock's holder is sought. */
    if (turn.tries && !turn.tried_mutex) {
        record->needs_registers |= !thread_has_registers(snapshot, thread->process->arch);
        record->turn = record->hits ? record->turn : turn;
        return;
    }
    if (record->hits && record->turn.digest != turn.digest) {
        record->misses++;
        return;
    }
    record->hits++;
    record->turn = turn;
}

enum loop_evidence weigh_endless_loop(const struct thread *thread)
{
    const struct loop_record *record = &thread->progress.loop;

    if (record->hits >= LOOP_HITS && record->hits >= HITS_FOR_A_MISS * record->misses)
        return LOOP_ESTABLISHED;
    return (record->hits || record->turn.tries) && record->hits >= record->misses ? LOOP_SUSPECTED
                                                                                  : LOOP_NONE;
}

enum loop_evidence weigh_empty_reads(const struct thread *thread)
{
    const struct thread_snapshot *snapshot = thread->snapshot;
    const struct loop_record *record = &thread->progress.loop;
    uint64_t reads = snapshot->effort.reads - record->first_effort.reads;
    uint64_t used = snapshot->effort.run_time - record->first_effort.run_time;

    /* The millisecond is for what our samples cost a thread that has had little of a CPU. */
    if (!snapshot->running || !snapshot->effort.known || !reads ||
        used > reads * longest_empty_read + MILLISECOND ||
        snapshot->sleeps - record->first_sleeps > reads / READS_FOR_A_SLEEP)
        return LOOP_NONE;
    return reads >= LEAST_EMPTY_READS ? LOOP_ESTABLISHED : LOOP_SUSPECTED;
}
