#include "inspector/findings/progress/progress.h"

#include "base/clock.h"
#include "inspector/capture/proc/movement.h"
#include "inspector/holders/code/vector_loop.h"
#include "inspector/model/scene.h"

/*
 * A spin is a small loop whose state never changes. tests/unit/test_progress.c has a series of
 * looks on each side of these limits.
 */
enum {
    /* Bytes of code. A loop that only tests a word is a few dozen, even without optimisation. */
    SPIN_RANGE = 512,
    /* Of the stack, which count as state: unoptimised code keeps a loop's counter there. */
    FRAME_BYTES = 256,
    /* A spin is believed after this many samples, of which SPIN_REPEATS match an earlier one. */
    SPIN_SAMPLES = 4,
    SPIN_REPEATS = 2,
    /* Samples outside sched_yield for each one inside: the share that classify_cpu_use() allows. */
    YIELD_MISSES = 4,
    /* A thread that sleeps between polls may be caught awake this many times in a row. */
    POLL_MISSES = 2,
};
/* One that has barely run between two looks would be in the same state even if it works. */
static const uint64_t least_run_between_samples = 200 * MICROSECOND;

static uint64_t hash_frames(const struct stack *stack, size_t from)
{
    uint64_t hash = 1;

    for (size_t i = from; i < stack->count; i++)
        hash = hash_word(hash, stack->frames[i].pc);
    return hash;
}

static uint64_t state_digest(const struct thread *thread)
{
    const struct thread_snapshot *snapshot = thread->snapshot;
    const struct stack_copy *copy = &snapshot->stack;
    size_t wanted = thread->process->arch->red_zone + FRAME_BYTES;
    uint64_t digest = hash_bytes(snapshot->vector_digest, snapshot->registers.value,
                                 sizeof snapshot->registers.value);

    return hash_bytes(digest, copy->bytes, copy->size < wanted ? copy->size : wanted);
}

/* False if the thread is somewhere else, or in the same place with other values. */
static bool add_place(struct spin_record *record, struct thread *thread)
{
    uint64_t pc = thread->snapshot->registers.pc, digest = state_digest(thread);
    /* What a spinlock guards can lie right beside the loop that takes it. */
    uint64_t callers = hash_word(hash_frames(thread->stack, 1), thread->wait.tried_word);

    if (record->place_count && record->callers != callers)
        return false;
    record->callers = callers;
    for (size_t i = 0; i < record->place_count; i++) {
        if (record->places[i].pc == pc) {
            record->repeats++;
            return record->places[i].digest == digest &&
                   !(thread->snapshot->sampled && loops_in_vector_registers(thread));
        }
        if (record->places[i].pc - pc + SPIN_RANGE > 2 * SPIN_RANGE)
            return false;
    }
    if (record->place_count < MOST_SPIN_SAMPLES) {
        record->places[record->place_count].pc = pc;
        record->places[record->place_count++].digest = digest;
    }
    return true;
}

/*
 * False if the thread is no loop on sched_yield. Such a loop is often seen in the call, always from
 * the same place. On a busy machine, a thread that computes between its yields is mostly found
 * in the call too, where it waits for a CPU. So the ticks must agree.
 */
static bool add_yield_sample(struct spin_record *record, const struct thread *thread)
{
    const struct thread_snapshot *snapshot = thread->snapshot;
    uint64_t user = snapshot->user_ticks - record->first_user_ticks;
    uint64_t system = snapshot->system_ticks - record->first_system_ticks;

    if (snapshot->call.kind != CALL_YIELD)
        return record->samples - record->yields <= YIELD_MISSES * (record->yields + 1);
    if (record->yields++ && record->yield_callers != thread->stack->hash)
        return false;
    record->yield_callers = thread->stack->hash;
    return classify_cpu_use(user, system) != CPU_USE_COMPUTING;
}

static void restart_spin_record(struct spin_record *record, struct thread *thread)
{
    const struct thread_snapshot *snapshot = thread->snapshot;

    *record = (struct spin_record){ .samples = 1,
                                    .sleeps = snapshot->sleeps,
                                    .run_time = snapshot->run_time,
                                    .bytes = snapshot->effort.bytes,
                                    .first_user_ticks = snapshot->user_ticks,
                                    .first_system_ticks = snapshot->system_ticks };
    if (snapshot->call.kind == CALL_YIELD)
        add_yield_sample(record, thread);
    else if (!snapshot->in_kernel)
        add_place(record, thread);
}

/*
 * Whether a thread that has not been caught in sched_yield may be looping on it all the same: it
 * has spent over a third of its life in the kernel, or has gained next to no user time. The second
 * holds on a busy machine, where each yield gives the CPU away. One tick can be a rounding of
 * nothing.
 */
static bool may_be_yielding(const struct spin_record *record,
                            const struct thread_snapshot *snapshot)
{
    return 2 * snapshot->system_ticks > snapshot->user_ticks ||
           snapshot->user_ticks - record->first_user_ticks <= 1;
}

/* False if this look shows that it is no spin. */
static bool keeps_spinning(struct spin_record *record, struct thread *thread)
{
    const struct thread_snapshot *snapshot = thread->snapshot;
    bool yields = record->yields || snapshot->call.kind == CALL_YIELD;

    /* One that writes the same thing for ever, as yes(1) does, keeps its state too. */
    if (!record->samples || record->bytes != snapshot->effort.bytes)
        return false;
    record->sleeps = snapshot->sleeps;
    /* Its registers stay the same all through a long call, however much that call gets done. */
    if (!yields && snapshot->in_kernel)
        return ++record->kernel_samples <= YIELD_MISSES * (record->repeats + 1);
    if (!yields && snapshot->run_time &&
        snapshot->run_time - record->run_time < least_run_between_samples)
        return true;
    record->run_time = snapshot->run_time;
    record->samples++;
    if (yields)
        return add_yield_sample(record, thread);
    if (add_place(record, thread))
        return true;
    /* It may be a loop on sched_yield that has not been caught in the call yet. */
    record->repeats = 0;
    return may_be_yielding(record, snapshot) && record->samples <= YIELD_MISSES;
}

static bool spin_is_proven(const struct spin_record *record)
{
    return record->yields >= SPIN_SAMPLES ||
           (record->samples >= SPIN_SAMPLES && record->repeats >= SPIN_REPEATS);
}

static bool could_be_spinning(const struct thread *thread)
{
    enum call_kind call = thread->snapshot->call.kind;

    return thread->snapshot->running && thread->snapshot->registers.known &&
           (call == CALL_NONE || call == CALL_YIELD);
}

/* Whether the thread, which has run, is only asking again for what it asked for before. */
static bool keeps_polling(struct progress *progress, const struct thread *thread)
{
    const struct resource *resource = thread->wait.resource;
    /* If the lock has changed hands, the thread may have had it too: this is then a new wait. */
    uint64_t key = thread->wait.polling ? hash_word(hash_word(resource->kind, resource->address),
                                                    resource->analysis.witness.value)
                                        : 0;

    if (progress->poll_key && key == progress->poll_key) {
        progress->poll_misses = 0;
        progress->poll_looks++;
        progress->saw_holder |= resource->analysis.holders.count > 0;
        return true;
    }
    if (progress->poll_key && progress->poll_sleeps && !key &&
        ++progress->poll_misses <= POLL_MISSES)
        return true;
    progress->poll_key = key;
    progress->poll_looks = 1;
    progress->poll_sleeps = key && (resource->kind == WAIT_GIL || thread->wait.timed);
    progress->saw_holder = key && resource->analysis.holders.count;
    progress->poll_misses = 0;
    return false;
}

/* Whether it has done something new since the previous look. */
static bool has_advanced(struct progress *progress, struct thread *thread)
{
    if (progress->seen &&
        (progress->reading == thread->snapshot->reading || thread->snapshot->starved))
        return false;

    struct spin_record *record = &progress->spin;
    bool polled = progress->poll_key, polls = keeps_polling(progress, thread);
    if (!could_be_spinning(thread)) {
        record->samples = 0;
        return !polls;
    }
    bool slept = record->samples && thread->snapshot->sleeps - record->sleeps > 1;
    if (!slept && polls == polled && keeps_spinning(record, thread))
        return false;
    restart_spin_record(record, thread);
    /* A spinlock's loop may count its turns, but it does not block, except for our own stop. */
    return !polls || (slept && !progress->poll_sleeps);
}

/* A move in the first quarter may be forgiven: the hang may only have been setting in. */
static bool is_early(int64_t time, const struct look_time *when)
{
    return time - when->start <= when->watch / 4;
}

/* For a thread that has been read anew. */
static void follow_ticks(struct tick_record *record, const struct thread_snapshot *snapshot,
                         const struct arch *arch, const struct look_time *when)
{
    struct tick_reading now = { .time = when->now,
                                .effort = snapshot->effort,
                                .running = snapshot->running,
                                .timed = !snapshot->running && call_has_timeout(&snapshot->call),
                                .pc = snapshot->registers.pc,
                                .sp = arch ? snapshot->registers.value[arch->stack_pointer] : 0 };
    /* Our stops add turns, so its rhythm says nothing. */
    enum wake wake = judge_wake(&record->last_blocked, record->last_blocked.time, &now);

    record->ticks += wake == WAKE_TICK;
    if (wake == WAKE_WORK) {
        record->ticks = 0;
        record->works |= !when->first && !is_early(when->now, when);
        record->worked_at = when->now;
    }
}

static enum activity current_activity(const struct thread *thread, const struct look_time *when)
{
    const struct progress *progress = &thread->progress;

    if (progress->moves > 1 || (progress->moves && !is_early(progress->since, when)))
        return ACTIVITY_WORKING;
    if (thread->wait.polling)
        return ACTIVITY_STILL;
    if (progress->poll_misses)
        return ACTIVITY_UNSURE;
    if (!thread->snapshot->running)
        return ACTIVITY_STILL;
    if (thread->snapshot->starved)
        return ACTIVITY_UNSURE;
    if (!could_be_spinning(thread))
        return progress->moves ? ACTIVITY_WORKING : ACTIVITY_UNSURE;
    return spin_is_proven(&progress->spin) ? ACTIVITY_SPINNING : ACTIVITY_UNSURE;
}

void judge_progress(struct thread *thread, const struct look_time *when)
{
    struct progress *progress = &thread->progress;
    bool ran = progress->seen && progress->reading != thread->snapshot->reading;

    if (when->first || !progress->seen) {
        progress->moves = 0;
        progress->ran = false;
        progress->first_run_time = thread->snapshot->run_time;
        progress->ticking.works = false;
    }
    if (ran || !progress->seen)
        follow_ticks(&progress->ticking, thread->snapshot,
                     thread->process ? thread->process->arch : NULL, when);
    if (has_advanced(progress, thread)) {
        progress->since = when->now;
        progress->moves += !when->first;
    }
    progress->ran |= ran || thread->snapshot->running;
    progress->seen = true;
    progress->reading = thread->snapshot->reading;
    progress->activity = current_activity(thread, when);
    progress->spins = progress->activity != ACTIVITY_WORKING && !progress->poll_sleeps &&
                      could_be_spinning(thread) && spin_is_proven(&progress->spin);
}

bool lacks_samples(const struct thread *thread)
{
    return thread->progress.activity == ACTIVITY_UNSURE &&
           (thread->snapshot->starved || could_be_spinning(thread));
}

bool is_busy(const struct thread *thread, const struct look_time *when)
{
    enum { BUSY_SHARE = 20 }; /* a timer's wake-ups use far less than 1 part in this many */
    uint64_t used = thread->snapshot->run_time - thread->progress.first_run_time;
    enum activity activity = thread->progress.activity;

    return (activity == ACTIVITY_WORKING || activity == ACTIVITY_UNSURE) &&
           (thread->snapshot->running || used > (uint64_t)(when->now - when->start) / BUSY_SHARE);
}
