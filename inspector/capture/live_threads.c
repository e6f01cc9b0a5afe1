#include "inspector/capture/live_threads.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/strings.h"
#include "inspector/capture/freeze.h"
#include "inspector/capture/harm.h"
#include "inspector/capture/refusal.h"

/* What is beyond a copy is read later, from the live stack; outer frames seldom change. */
enum {
    RUNNER_STACK_BYTES = 64 * 1024,
    MOST_STACK_BYTES = 16 * 1024,
    LEAST_STACK_BYTES = 1024,
    ALL_STACKS_BYTES = 32 * 1024 * 1024,
};
enum { GLANCES = 5, IN_PLACE_ROUNDS = 40 };

static void plan_in_place(struct live_thread *thread, const char *note)
{
    thread->plan = READ_IN_PLACE;
    thread->snapshot.note = note;
}

static bool is_ticking(const struct live_process *process, const struct live_thread *thread)
{
    struct task_counters now;

    return !procfs_read_counters(process->tasks, thread->snapshot.tid, &now) ||
           !counters_equal(&now, &thread->counters) ||
           (thread->snapshot.idle_known &&
            clock_now() - thread->snapshot.idle_since < 10 * MILLISECOND);
}

static void plan_thread(struct live_process *process, struct live_thread *thread,
                        const struct look_request *request)
{
    struct thread_snapshot *snapshot = &thread->snapshot;
    struct system_call call;

    if (snapshot->exiting || !procfs_read_call(process->tasks, snapshot->tid, &thread->seen)) {
        thread->plan = READ_NO_MORE;
        snapshot->note = snapshot->state == 'Z' ? "it has exited" : "it is exiting";
        return;
    }
    call_from_proc(process->snapshot.arch, &thread->seen, &call);
    if (request->stop == STOP_NONE ||
        (request->stop_only && !pid_list_has(request->stop_only, snapshot->tid)))
        plan_in_place(thread, NULL);
    else if (snapshot->state == 'D')
        plan_in_place(thread, "read in place: it sleeps uninterruptibly");
    else if (thread->seen.running || snapshot->running)
        thread->plan = STOP_AS_RUNNER;
    else if (snapshot->state == 'T' || !call_has_timeout(&call))
        thread->plan = snapshot->reading > 1 ? STOP_AS_TIMED : STOP_AS_SLEEPER;
    else
        thread->plan = is_ticking(process, thread) ? STOP_AS_RUNNER : STOP_AS_TIMED;

    if (thread->plan < READ_IN_PLACE && request->stop != STOP_ALL && snapshot->state != 'T' &&
        !stop_is_harmless(process->host, &process->snapshot, &call))
        plan_in_place(thread, "read in place: a stop could cut its system call short");
    if (call.kind == CALL_FUTEX && ((uint32_t)call.args[2] || !call_has_timeout(&call)))
        live_memory_pin(&process->memory, call.args[0]);
}

/*
 * A thread that streams a large write looks as if it runs, and a stop would cut the write short for
 * good. So glance at running threads a few times first. Where an EINTR cannot be undone, spare
 * those that are seen in any call that would get one.
 */
static void spare_streaming_threads(struct live_process *process,
                                    const struct live_thread_list *threads)
{
    const struct arch *arch = process->snapshot.arch;

    for (int glance = 0, running = 1; glance < GLANCES && running; glance++) {
        running = 0;
        list_each(item, threads) {
            struct live_thread *thread = *item;
            struct system_call call;
            struct task_call seen;
            if (thread->plan != STOP_AS_RUNNER || !thread->seen.running ||
                !procfs_read_call(process->tasks, thread->snapshot.tid, &seen))
                continue;
            call_from_proc(arch, &seen, &call);
            if (stop_cuts_short(&call) || (!arch->restart_call && stop_causes_eintr(call.kind)))
                plan_in_place(thread, "read in place: a stop could cut its system call short");
            running++;
        }
        clock_sleep(running ? 100 * MICROSECOND : 0);
    }
}

/*
 * A stop costs a sleeper two wake-ups and its place in the queue. In a large process, threads that
 * are in the same call at the same depth as a few others are spared. That needs a CPU on which a
 * thread's return address is on its stack.
 */
static void spare_crowds(struct live_process *process, const struct live_thread_list *threads)
{
    enum { LARGE_PROCESS = 256, STOPPED_OF_A_CROWD = 2, STACK_ALIGNMENT = 4096 };
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct map crowds = { 0 };

    if (threads->count < LARGE_PROCESS || process->snapshot.arch->link_register != REGISTER_NONE)
        return;
    list_each(item, threads) {
        struct live_thread *thread = *item;
        const struct task_call *seen = &thread->seen;
        uint64_t key = hash_word(hash_word(seen->pc, seen->args[0]), seen->sp % STACK_ALIGNMENT);
        if (thread->plan != STOP_AS_SLEEPER)
            continue;
        size_t *members = map_get(&crowds, key);
        if (!members)
            map_put(&arena, &crowds, key, members = arena_new(&arena, size_t));
        if (++*members <= STOPPED_OF_A_CROWD)
            continue;
        plan_in_place(thread, NULL);
        thread->spared = process->snapshot.crowds_spared = true;
    }
}

/* The pages are touched now, so that no page fault of ours lengthens the pause. */
static void prepare_buffer(const struct live_process *process, struct live_thread *thread)
{
    size_t share = ALL_STACKS_BYTES / process->snapshot.threads.count;
    size_t size = MAX(LEAST_STACK_BYTES, MIN(share, MOST_STACK_BYTES));
    const struct mapping *stack = mapping_at(&process->snapshot.mappings, thread->seen.sp);

    if (thread->plan == STOP_AS_RUNNER || thread->seen.running)
        size = MIN(RUNNER_STACK_BYTES, 16 * size);
    else if (stack && thread->snapshot.reading == 1)
        size = MIN(size, stack->end - thread->seen.sp + process->snapshot.arch->red_zone);
    if (size <= thread->buffer_size)
        return;
    free(thread->buffer);
    thread->buffer = allocated(malloc(size));
    thread->buffer_size = size;
    if (thread->plan < READ_IN_PLACE)
        explicit_bzero(thread->buffer, size);
}

static void recover_call(const struct live_process *process, struct thread_snapshot *snapshot,
                         const char *sleeps_in)
{
    bool named = sleeps_in[0] && strcmp(sleeps_in, "0") != 0;

    recover_restarted_call(process->snapshot.arch, named ? sleeps_in : NULL, &snapshot->call);
}

static void read_sleep_function(const struct live_process *process, struct live_thread *thread)
{
    struct system_call call;

    call_from_proc(process->snapshot.arch, &thread->seen, &call);
    thread->sleeps_in[0] = '\0';
    if (call.kind != CALL_FUTEX && !thread->seen.running)
        procfs_read(process->tasks, thread->sleeps_in, sizeof thread->sleeps_in, "%d/wchan",
                    thread->snapshot.tid);
    thread->snapshot.frozen =
        string_matches(thread->sleeps_in, "do_freezer_trap* __refrigerator get_signal");
}

static void finish_stopped(struct live_process *process, struct live_thread *thread)
{
    const struct arch *arch = process->snapshot.arch;
    struct thread_snapshot *snapshot = &thread->snapshot;
    struct registers *registers = &snapshot->registers;

    arch->load_registers(&thread->register_set, registers);
    if (thread->thread_pointer)
        registers->thread_pointer = thread->thread_pointer;
    registers->signature_mask = thread->signature_mask;
    if (thread->signature_mask)
        process->signature_mask = thread->signature_mask;
    arch->stopped_call(&thread->register_set, &process->snapshot.memory, registers,
                       &snapshot->call);
    /* One that we catch on its way into a call was running, and nothing says that it will block. */
    snapshot->running = thread->seen.running || snapshot->call.kind == CALL_YIELD ||
                        (snapshot->call.kind == CALL_NONE && snapshot->state != 'T');
    if (thread->left_interrupted)
        snapshot->note =
            "our stop made its system call fail with EINTR, which this CPU cannot undo";
    recover_call(process, snapshot, thread->sleeps_in);
    thread->settling = true;
    /* One with a timeout may soon move of its own accord, which must not pass for our doing. */
    if (call_has_timeout(&snapshot->call))
        thread_has_moved(process, thread);
}

static const char *explain_missed_stop(struct live_process *process, struct live_thread *thread)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    if (!process->refusal_noted)
        live_process_note(
            process, arena_printf(&arena, "some threads were read in place: %s",
                                  explain_refusal(&arena, thread->snapshot.tid, thread->refusal)));
    process->refusal_noted = true;
    return "read in place: ptrace was refused";
}

/* If the counters are the same before and after, the thread did not run and the copy is whole. */
static bool read_in_place(struct live_process *process, struct live_thread *thread, bool again)
{
    const struct arch *arch = process->snapshot.arch;
    struct thread_snapshot *snapshot = &thread->snapshot;
    struct task_counters after;

    if (again && (!procfs_read_counters(process->tasks, snapshot->tid, &thread->counters) ||
                  !procfs_read_call(process->tasks, snapshot->tid, &thread->seen)))
        return false;
    if (thread->seen.running)
        return false;
    if (again)
        read_sleep_function(process, thread);
    copy_stack(process, thread, thread->seen.sp);
    if (!procfs_read_counters(process->tasks, snapshot->tid, &after) ||
        !counters_equal(&after, &thread->counters))
        return false;

    snapshot->registers =
        (struct registers){ .pc = thread->seen.pc, .signature_mask = process->signature_mask };
    register_set(&snapshot->registers, arch->stack_pointer, thread->seen.sp);
    call_from_proc(arch, &thread->seen, &snapshot->call);
    for (size_t i = 0; snapshot->call.kind != CALL_NONE && i < COUNT_OF(thread->seen.args); i++)
        register_set(&snapshot->registers, arch->call_argument_registers[i], thread->seen.args[i]);
    recover_call(process, snapshot, thread->sleeps_in);
    snapshot->running = false;
    thread->plan = READ_NO_MORE;
    return true;
}

/* One that runs gets a few milliseconds in which to block. */
static void read_all_in_place(struct live_process *process, const struct live_thread_list *threads)
{
    for (int round = 0, missing = 1; round < IN_PLACE_ROUNDS && missing; round++) {
        clock_sleep(round ? 100 * MICROSECOND : 0);
        missing = 0;
        list_each(thread, threads)
            missing +=
                (*thread)->plan == READ_IN_PLACE && !read_in_place(process, *thread, round > 0);
    }
    list_each(item, threads) {
        struct live_thread *thread = *item;
        if (thread->plan != READ_IN_PLACE)
            continue;
        thread->snapshot.running = true;
        thread->snapshot.stack.size = 0;
        thread->snapshot.note = "it was running, and only a stop could show where";
    }
}

void read_threads(struct live_process *process, const struct live_thread_list *threads,
                  const struct look_request *request)
{
    list_each(thread, threads)
        plan_thread(process, *thread, request);
    if (request->stop == STOP_HARMLESS && !request->thorough)
        spare_crowds(process, threads);
    list_each(thread, threads) {
        prepare_buffer(process, *thread);
        read_sleep_function(process, *thread);
    }
    if (request->stop == STOP_HARMLESS)
        spare_streaming_threads(process, threads);
    freeze_threads(process, threads, request->stop == STOP_ALL);

    list_each(item, threads) {
        struct live_thread *thread = *item;
        if (thread->was_stopped)
            finish_stopped(process, thread);
        else if (thread->refusal && thread->refusal != ESRCH)
            thread->snapshot.note = explain_missed_stop(process, thread);
    }
    read_all_in_place(process, threads);
}
