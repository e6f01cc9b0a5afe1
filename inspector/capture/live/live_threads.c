#include "inspector/capture/live/live_threads.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/linux.h"
#include "base/strings.h"
#include "inspector/capture/live/freeze.h"
#include "inspector/capture/live/runners.h"
#include "inspector/capture/live/stop_safety.h"
#include "inspector/capture/proc/refusal.h"
#include "inspector/capture/proc/sleep_state.h"

/* What is beyond a copy is read later, from the live stack; outer frames seldom change. */
enum {
    RUNNER_STACK_BYTES = 64 * 1024,
    MOST_STACK_BYTES = 16 * 1024,
    LEAST_STACK_BYTES = 1024,
    ALL_STACKS_BYTES = 32 * 1024 * 1024,
};
enum { PLANNING_ROUNDS = 3, IN_PLACE_ROUNDS = 40 };

static const char wakes_often[] = "read in place: it could wake just as it is stopped";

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

/* Reads it in place, unless a lock's holder then cannot be found. */
static void spare(struct live_process *process, struct live_thread *thread, const char *note)
{
    plan_in_place(thread, note);
    thread->spared = process->snapshot.crowds_spared = true;
}

/*
 * One that keeps waking may do so between our last check and the stop, and enter a call that the
 * stop cuts short. A timed wait on a word that is not 0 may be a lock's, which takes registers to
 * recognise, so that one is stopped all the same.
 */
static bool may_wake_soon(const struct live_process *process, const struct live_thread *thread,
                          const struct system_call *call)
{
    enum { READINGS_OF_A_BUSY_THREAD = 4 };
    bool keeps_waking = call_has_timeout(call)
                            ? call->kind != CALL_FUTEX || !(uint32_t)call->args[2]
                            : thread->snapshot.reading >= READINGS_OF_A_BUSY_THREAD;

    return keeps_waking && is_ticking(process, thread);
}

/* In a container every process starts with the same filters, and can only add to them. */
static bool has_only_our_filters(const struct live_process *process, struct seccomp_state seccomp)
{
    return seccomp.filters && !process->snapshot.in_other_namespace &&
           seccomp.filters == read_seccomp(own_thread_id()).filters;
}

/* For a call that would resume as restart_syscall (check-harm: seccomp-allow-list). */
static void mind_seccomp(struct live_process *process, struct live_thread *thread,
                         const struct system_call *call, bool thorough)
{
    static const char note[] = "read in place: its seccomp filter might kill it after a stop";
    struct seccomp_state seccomp = read_seccomp(thread->snapshot.tid);

    if (!seccomp.confined)
        return;
    thread->rerun = process->snapshot.arch->restart_call && rerun_keeps_deadline(call);
    if (!thread->rerun && !has_only_our_filters(process, seccomp))
        plan_in_place(thread, note);
    else if (!thorough)
        spare(process, thread, note);
}

/* Takes back the plan to stop a blocked thread, if that could harm it. */
static void avoid_harm(struct live_process *process, struct live_thread *thread,
                       const struct system_call *call, bool thorough)
{
    if (!stop_is_harmless(process->host, &process->snapshot, call))
        plan_in_place(thread, "read in place: a stop could cut its system call short");
    else if (!thorough && may_wake_soon(process, thread, call))
        spare(process, thread, wakes_often);
    else if (resumes_as_restart_syscall(call))
        mind_seccomp(process, thread, call, thorough);
}

/* For a thread whose `syscall` file cannot be read. */
static void plan_unseen(struct live_process *process, struct live_thread *thread,
                        const struct look_request *request)
{
    struct thread_snapshot *snapshot = &thread->snapshot;
    struct task_stat stat;

    thread->plan = READ_NO_MORE;
    if (snapshot->exiting || errno != ENOENT ||
        !procfs_read_stat(process->tasks, snapshot->tid, &stat) || stat.exiting) {
        snapshot->note = snapshot->state == 'Z' ? "it has exited" : "it is exiting";
        return;
    }
    process->calls_hidden = true;
    thread->seen = (struct task_call){ .running = snapshot->running, .number = -1 };
    if (request->stop == STOP_ALL && thread->may_stop) {
        thread->plan = STOP_AS_RUNNER;
        return;
    }
    snapshot->note = "not read: this kernel does not show its system call";
    process_snapshot_note(&process->snapshot,
                          "no stacks or waits, so a hang would go unseen: this kernel has no "
                          "/proc/PID/syscall, as under gVisor. --stop-all reads them, at the "
                          "risk of cutting a system call short");
}

/* A thread that has not been seen to move, and will not wake by itself, neither ticks nor loops. */
static bool effort_matters(const struct live_thread *thread, const struct system_call *call)
{
    bool waits_for_others = call->kind >= CALL_FUTEX && call->kind <= CALL_CONNECT;

    return thread->snapshot.reading > 1 || thread->snapshot.running || !waits_for_others ||
           call_has_timeout(call);
}

static void plan_thread(struct live_process *process, struct live_thread *thread,
                        const struct look_request *request)
{
    struct thread_snapshot *snapshot = &thread->snapshot;
    struct system_call call;

    thread->rerun = false;
    thread->may_stop = request->stop != STOP_NONE &&
                       (!request->stop_only || pid_list_has(request->stop_only, snapshot->tid));
    if (snapshot->exiting || !procfs_read_call(process->tasks, snapshot->tid, &thread->seen)) {
        plan_unseen(process, thread, request);
        return;
    }
    call_from_proc(process->snapshot.arch, &thread->seen, &call);
    if (effort_matters(thread, &call))
        snapshot->effort =
            procfs_read_effort(process->tasks, snapshot->tid, &thread->counters, thread->faults);
    if (thread->seen.running)
        thread->plan =
            request->stop == STOP_ALL && thread->may_stop ? STOP_AS_RUNNER : READ_AS_RUNNER;
    else if (!thread->may_stop)
        plan_in_place(thread, NULL);
    else if (snapshot->state == 'D')
        plan_in_place(thread, "read in place: it sleeps uninterruptibly");
    else if (snapshot->running)
        thread->plan = STOP_AS_RUNNER;
    else if (snapshot->state == 'T' || !call_has_timeout(&call))
        thread->plan = snapshot->reading > 1 ? STOP_AS_TIMED : STOP_AS_SLEEPER;
    else
        thread->plan = is_ticking(process, thread) ? STOP_AS_RUNNER : STOP_AS_TIMED;

    if (thread->plan < READ_IN_PLACE && request->stop != STOP_ALL && snapshot->state != 'T')
        avoid_harm(process, thread, &call, is_thorough_for(request, snapshot->tid));
    if (call.kind == CALL_FUTEX && ((uint32_t)call.args[2] || !call_has_timeout(&call)))
        live_memory_pin(&process->memory, call.args[0]);
}

/*
 * Java and Python park each thread on a futex of its own, which is 0. Their records say what the
 * thread waits for, and registers would add nothing. A native lock's word is not 0 while it is
 * held.
 */
static uint64_t crowd_key(const struct live_thread *thread, const struct arch *arch)
{
    enum { STACK_ALIGNMENT = 4096 };
    const struct task_call *seen = &thread->seen;
    struct system_call call;

    arch_identify_call(arch, seen->number, &call);
    bool parked = call.kind == CALL_FUTEX && !(uint32_t)seen->args[2];
    return hash_word(hash_word(seen->pc, parked ? 0 : seen->args[0]), seen->sp % STACK_ALIGNMENT);
}

struct crowd {
    const struct live_thread *first;
    size_t size;
};

struct crowds {
    bool allowed;
    struct map by_key;
};

/*
 * A stop costs a sleeper two wake-ups and its place in the queue. In a large process, threads that
 * are in the same call at the same depth as a few others are spared. That needs a CPU on which a
 * thread's return address is on its stack.
 */
static struct crowds no_crowds_yet(const struct live_process *process,
                                   const struct live_thread_list *threads,
                                   const struct look_request *request)
{
    enum { LARGE_PROCESS = 256 };
    bool allowed = request->stop == STOP_HARMLESS && !request->thorough &&
                   threads->count >= LARGE_PROCESS &&
                   process->snapshot.arch->link_register == REGISTER_NONE;

    return (struct crowds){ .allowed = allowed };
}

/* If the thread is spared, returns the first of its crowd. */
static const struct live_thread *join_crowd(struct live_process *process, struct crowds *crowds,
                                            struct arena *arena, struct live_thread *thread)
{
    enum { STOPPED_OF_A_CROWD = 2 };

    if (!crowds->allowed || (thread->plan != STOP_AS_SLEEPER && thread->plan != STOP_AS_TIMED))
        return NULL;

    uint64_t key = crowd_key(thread, process->snapshot.arch);
    struct crowd *crowd = map_get(&crowds->by_key, key);
    if (!crowd) {
        crowd = arena_copy(arena, &(struct crowd){ .first = thread }, sizeof *crowd);
        map_put(arena, &crowds->by_key, key, crowd);
    }
    if (++crowd->size <= STOPPED_OF_A_CROWD)
        return NULL;
    spare(process, thread, NULL);
    return crowd->first;
}

/* The pages are touched now, so that no page fault of ours lengthens the pause. */
static void prepare_buffer(struct live_process *process, struct live_thread *thread)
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
    thread->buffer = arena_alloc(&process->stacks_arena, 1, size);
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

/* `twin` may be null. It is a thread that is in the same call, and has been asked already. */
static void read_sleep_function(const struct live_process *process, struct live_thread *thread,
                                const struct live_thread *twin)
{
    struct system_call call;

    call_from_proc(process->snapshot.arch, &thread->seen, &call);
    thread->sleeps_in[0] = '\0';
    if (twin && twin->snapshot.state == thread->snapshot.state)
        memcpy(thread->sleeps_in, twin->sleeps_in, sizeof thread->sleeps_in);
    else if (call.kind != CALL_FUTEX && !thread->seen.running)
        procfs_read(process->tasks, thread->sleeps_in, sizeof thread->sleeps_in, "%d/wchan",
                    thread->snapshot.tid);
    thread->snapshot.in_fuse_request = sleeps_for_fuse(thread->sleeps_in);
    thread->snapshot.frozen =
        process->frozen ||
        string_matches(thread->sleeps_in, "do_freezer_trap* __refrigerator get_signal");
}

static void finish_stopped(struct live_process *process, struct live_thread *thread)
{
    const struct arch *arch = process->snapshot.arch;
    struct thread_snapshot *snapshot = &thread->snapshot;
    struct registers *registers = &snapshot->registers;

    arch->load_registers(&thread->register_set, registers);
    snapshot->sampled = snapshot->in_kernel = false;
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
    /* A timed wait may soon end by itself, and that move must not be put down to our stop. */
    if (call_has_timeout(&snapshot->call))
        thread_has_moved(process, thread);
}

static const char *explain_missed_stop(struct live_process *process, struct live_thread *thread)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    if (!process->refusal_noted)
        process_snapshot_note(
            &process->snapshot,
            arena_printf(&arena, "some threads were read in place: %s",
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
        read_sleep_function(process, thread, NULL);
    /* The copy overwrites any sample that it has given. */
    snapshot->sampled = false;
    snapshot->registers.known = 0;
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
    snapshot->running = snapshot->in_kernel = false;
    thread->plan = READ_NO_MORE;
    return true;
}

/* One that runs gets `rounds` tries in which to block, and is otherwise planned again. */
static void read_all_in_place(struct live_process *process, const struct live_thread_list *threads,
                              int rounds)
{
    for (int round = 0, missing = 1; round < rounds && missing; round++) {
        clock_sleep(round ? 100 * MICROSECOND : 0);
        missing = 0;
        list_each(thread, threads)
            missing +=
                (*thread)->plan == READ_IN_PLACE && !read_in_place(process, *thread, round > 0);
    }
    list_each(thread, threads)
        if ((*thread)->plan == READ_IN_PLACE)
            (*thread)->plan = PLAN_AGAIN;
}

static void plan_again(struct live_process *process, struct live_thread *thread,
                       const struct look_request *request)
{
    struct thread_snapshot *snapshot = &thread->snapshot;
    struct task_stat stat;

    /* It has run since the survey, so take the counters that the new snapshot will go with. */
    procfs_read_counters(process->tasks, snapshot->tid, &thread->counters);
    if (procfs_read_stat(process->tasks, snapshot->tid, &stat)) {
        snapshot->state = stat.state;
        thread->faults = stat.faults;
        snprintf(snapshot->name, sizeof snapshot->name, "%.15s", stat.name);
    }
    snapshot->idle_since = clock_now();
    snapshot->note = NULL;
    plan_thread(process, thread, request);
    prepare_buffer(process, thread);
    read_sleep_function(process, thread, NULL);
}

/* Carries out the plans. A thread that has woken or blocked meanwhile is left with PLAN_AGAIN. */
static void follow_plans(struct live_process *process, const struct live_thread_list *threads,
                         const struct look_request *request)
{
    /* Those that wake often are read first, while they are still where they were seen. */
    list_each(thread, threads)
        if ((*thread)->plan == READ_IN_PLACE)
            read_in_place(process, *thread, false);
    read_runners(process, threads);
    freeze_threads(process, threads, request->stop == STOP_ALL);
    list_each(item, threads) {
        struct live_thread *thread = *item;
        if (thread->was_stopped)
            finish_stopped(process, thread);
        else if (thread->refusal && thread->refusal != ESRCH)
            thread->snapshot.note = explain_missed_stop(process, thread);
    }
    read_all_in_place(process, threads, 2);
}

/* The last chance for threads that are still unread: a moment in which they are blocked. */
static void catch_blocked(struct live_process *process, const struct live_thread_list *threads)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct live_thread_list unread = { 0 };

    list_each(item, threads) {
        struct live_thread *thread = *item;
        const struct thread_snapshot *snapshot = &thread->snapshot;
        if (thread->plan == PLAN_AGAIN && !snapshot->sampled)
            give_up_on_runner(thread, "it kept waking before it could be read");
        if (snapshot->running && !snapshot->registers.known && !snapshot->starved &&
            !snapshot->exiting && !process->calls_hidden) {
            thread->plan = READ_IN_PLACE;
            list_add(&arena, &unread, thread);
        }
    }
    read_all_in_place(process, &unread, IN_PLACE_ROUNDS);
    list_each(thread, &unread)
        if ((*thread)->plan == READ_NO_MORE)
            spare(process, *thread, (*thread)->may_stop ? wakes_often : NULL);
}

void read_threads(struct live_process *process, const struct live_thread_list *threads,
                  const struct look_request *request)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct live_thread_list left = *threads;
    struct crowds crowds = no_crowds_yet(process, threads, request);

    /* One thread at a time, while the kernel's records of it are in the CPU's cache. */
    list_each(item, threads) {
        struct live_thread *thread = *item;
        plan_thread(process, thread, request);
        read_sleep_function(process, thread, join_crowd(process, &crowds, &arena, thread));
        prepare_buffer(process, thread);
        if (thread->plan == READ_IN_PLACE)
            read_in_place(process, thread, false);
    }
    for (int round = 1; left.count; round++) {
        struct live_thread_list again = { 0 };
        follow_plans(process, &left, request);
        list_each(thread, &left)
            if ((*thread)->plan == PLAN_AGAIN)
                list_add(&arena, &again, *thread);
        left = again;
        if (round == PLANNING_ROUNDS)
            break;
        list_each(thread, &left)
            plan_again(process, *thread, request);
    }
    catch_blocked(process, threads);
}
