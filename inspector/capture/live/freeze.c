/*
 * All ptrace calls come from a short-lived thread. A tracee that never stopped cannot be detached,
 * but the end of its tracer releases it (check-harm: vfork-parent). No signal is ever sent, so our
 * own death leaves nothing stopped either (tool-killed).
 */
#include "inspector/capture/live/freeze.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "inspector/capture/live/stop_safety.h"

/* How long the threads that have stopped are kept waiting for the next of each plan. */
static const int64_t patience[] = {
    [STOP_AS_SLEEPER] = 20 * MILLISECOND,
    [STOP_AS_TIMED] = 5 * MILLISECOND,
    [STOP_AS_RUNNER] = 500 * MICROSECOND,
};
/* A thread must get a CPU to stop. Late ones are waited for once all the others have gone. */
static const int64_t straggler_patience = 2 * SECOND;
static const int64_t stuck_tracer_limit = 3 * SECOND;

/* The result of a call that will resume as restart_syscall; from include/linux/errno.h. */
enum { ERESTART_RESTARTBLOCK = 516 };

struct tracee {
    struct live_thread *thread;
    enum { UNTOUCHED, INTERRUPTED, STOPPED, RELEASED } stage;
    int stop_status; /* a signal, with the ptrace event above it */
};

struct freeze {
    struct live_process *process;
    struct tracee *tracees;
    size_t count;
    bool regardless;
    atomic_uint *steps; /* shows the supervisor that the tracer is getting on */
};

#define each_tracee(item, freeze)                                                                  \
    for (struct tracee * (item) = (freeze)->tracees; (item) < (freeze)->tracees + (freeze)->count; \
         (item)++)

void call_from_proc(const struct arch *arch, const struct task_call *seen, struct system_call *ret)
{
    arch_identify_call(arch, seen->number, ret);
    memcpy(ret->args, seen->args, sizeof ret->args);
}

void copy_stack(const struct live_process *process, struct live_thread *thread, uint64_t sp)
{
    const struct mapping *mapping = mapping_at(&process->snapshot.mappings, sp);
    uint64_t start = sp - process->snapshot.arch->red_zone;

    start = mapping ? MAX(start, mapping->start) : start;
    thread->snapshot.stack = (struct stack_copy){
        .address = start,
        .size = live_memory_read_now(&process->memory, start, thread->buffer, thread->buffer_size),
        .bytes = thread->buffer,
    };
}

/* It may have woken and entered another call since its plan was made (check-harm: long-read). */
static bool may_stop_now(const struct freeze *freeze, struct live_thread *thread)
{
    struct task_call now;

    if (!procfs_read_call(freeze->process->tasks, thread->snapshot.tid, &now))
        return freeze->regardless && freeze->process->calls_hidden;
    if (freeze->regardless) {
        thread->seen = now;
        return true;
    }
    if (now.running == thread->seen.running && now.number == thread->seen.number &&
        memcmp(now.args, thread->seen.args, sizeof now.args) == 0)
        return true;
    thread->changed_call = true;
    return false;
}

static void interrupt(struct freeze *freeze, struct tracee *tracee)
{
    struct live_thread *thread = tracee->thread;

    if (ptrace(PTRACE_SEIZE, thread->snapshot.tid, NULL, NULL) != 0)
        thread->refusal = errno;
    else if (may_stop_now(freeze, thread) &&
             ptrace(PTRACE_INTERRUPT, thread->snapshot.tid, NULL, NULL) == 0)
        tracee->stage = INTERRUPTED;
    ++*freeze->steps;
}

/* Before Linux 4.7 waitid rejects __WALL, and sees no thread without it. Ask ptrace instead. */
static bool shows_a_stop(struct tracee *tracee)
{
    siginfo_t info;

    if (ptrace(PTRACE_GETSIGINFO, tracee->thread->snapshot.tid, NULL, &info) != 0)
        return false;
    tracee->stage = STOPPED;
    tracee->stop_status = info.si_code >> 8 == PTRACE_EVENT_STOP ? info.si_code : info.si_signo;
    return true;
}

/*
 * Waiting for any child at all would take quadratic time. WNOWAIT leaves a signal's stop
 * unconsumed, so that the signal still arrives if we die (check-harm: queued-signals).
 */
static bool has_answered(struct tracee *tracee)
{
    siginfo_t info = { 0 };
    int failed = waitid(P_PID, tracee->thread->snapshot.tid, &info,
                        WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL);

    if (failed && errno == EINVAL)
        return shows_a_stop(tracee);
    if (!failed && !info.si_pid)
        return false;
    tracee->stage = !failed && info.si_code == CLD_TRAPPED ? STOPPED : RELEASED;
    tracee->stop_status = info.si_status;
    return true;
}

static bool transfer_registers(int request, pid_t tid, unsigned long note, void *buffer,
                               size_t size)
{
    return ptrace(request, tid, note, &(struct iovec){ buffer, size }) == 0;
}

static uint64_t read_register_word(pid_t tid, unsigned note, size_t index)
{
    uint64_t words[2] = { 0 };

    if (note)
        transfer_registers(PTRACE_GETREGSET, tid, note, words, (index + 1) * sizeof words[0]);
    return words[index];
}

/* Whether our stop has done the thread's call some harm that running it again would undo. */
static bool needs_rerun(const struct arch *arch, const struct live_thread *thread)
{
    struct system_call call;
    struct registers registers;
    int64_t result;

    arch_identify_call(arch, arch->ended_call(&thread->register_set, &result), &call);
    arch->load_registers(&thread->register_set, &registers);
    if (call.kind == CALL_RANDOM)
        return result > 0 && (uint64_t)result < registers.value[arch->call_argument_registers[1]];
    if (result != -ERESTART_RESTARTBLOCK)
        return result == -EINTR && stop_causes_eintr(call.kind);

    /* One that has only just entered the call was never checked for a seccomp filter. */
    struct system_call planned;
    call_from_proc(arch, &thread->seen, &planned);
    return call.kind != CALL_RESTART &&
           (resumes_as_restart_syscall(&planned) ? thread->rerun
                                                 : read_seccomp(thread->snapshot.tid).confined);
}

/* The only write to a target, ever: it has the kernel run again a call that our stop has ended. */
static void undo_interruption(const struct arch *arch, struct live_thread *thread)
{
    struct register_set restarting = thread->register_set;

    if (!needs_rerun(arch, thread))
        return;
    if (arch->restart_call)
        arch->restart_call(&restarting);
    thread->left_interrupted =
        !arch->restart_call ||
        !transfer_registers(PTRACE_SETREGSET, thread->snapshot.tid, NT_PRSTATUS, &restarting,
                            arch->register_set_size);
}

static void copy_thread(const struct live_process *process, const struct tracee *tracee)
{
    const struct arch *arch = process->snapshot.arch;
    struct live_thread *thread = tracee->thread;
    pid_t tid = thread->snapshot.tid;
    struct registers registers;
    uint8_t vectors[512] = { 0 }; /* the least that either CPU has */

    if (!transfer_registers(PTRACE_GETREGSET, tid, NT_PRSTATUS, &thread->register_set,
                            arch->register_set_size))
        return;
    if (tracee->stop_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP))
        undo_interruption(arch, thread);
    thread->thread_pointer = read_register_word(tid, arch->thread_pointer_note, 0);
    thread->signature_mask = read_register_word(tid, arch->signature_mask_note, 1);
    if (thread->seen.running &&
        transfer_registers(PTRACE_GETREGSET, tid, NT_PRFPREG, vectors, sizeof vectors))
        thread->snapshot.vector_digest = hash_bytes(0, vectors, sizeof vectors);
    arch->load_registers(&thread->register_set, &registers);
    copy_stack(process, thread, registers.value[arch->stack_pointer]);
    thread->was_stopped = true;
}

static void copy_and_release(struct freeze *freeze, struct tracee *tracee)
{
    /* It may have stopped for a signal rather than for us: pass that on. */
    unsigned long pending = tracee->stop_status >> 8 ? 0 : tracee->stop_status;

    copy_thread(freeze->process, tracee);
    ptrace(PTRACE_DETACH, tracee->thread->snapshot.tid, NULL, pending);
    tracee->stage = RELEASED;
    ++*freeze->steps;
}

/*
 * Polls the interrupted threads of one plan until none has answered for `limit`. With READ_IN_PLACE
 * for the plan it takes every straggler, and lets each go at once.
 */
static void collect(struct freeze *freeze, enum plan plan, int64_t limit)
{
    int64_t latest_answer = clock_now();

    for (int64_t nap = 10 * MICROSECOND;; nap = MIN(nap * 3 / 2, MILLISECOND)) {
        size_t missing = 0, answered = 0;
        each_tracee(tracee, freeze) {
            if (tracee->stage != INTERRUPTED ||
                (plan != READ_IN_PLACE && tracee->thread->plan != plan))
                continue;
            has_answered(tracee) ? answered++ : missing++;
            if (plan == READ_IN_PLACE && tracee->stage == STOPPED)
                copy_and_release(freeze, tracee);
        }
        latest_answer = answered ? clock_now() : latest_answer;
        if (!missing || clock_now() - latest_answer > limit)
            return;
        clock_sleep(nap);
    }
}

static void stop_plan(struct freeze *freeze, enum plan plan)
{
    each_tracee(tracee, freeze)
        if (tracee->thread->plan == plan)
            interrupt(freeze, tracee);
    collect(freeze, plan, patience[plan]);
}

static void release_plan(struct freeze *freeze, enum plan plan)
{
    each_tracee(tracee, freeze)
        if (tracee->thread->plan == plan && tracee->stage == STOPPED)
            copy_and_release(freeze, tracee);
}

/* Being preempted while we hold running threads would lengthen their pause. It may be refused. */
static void set_urgent(bool urgent)
{
    pthread_setschedparam(pthread_self(), urgent ? SCHED_FIFO : SCHED_OTHER,
                          &(struct sched_param){ .sched_priority = urgent });
}

/* The tracees are sorted by plan, so the runners are a short list at the end. */
static void pause_runners(struct freeze *freeze)
{
    struct freeze runners = { freeze->process, freeze->tracees + freeze->count, 0,
                              freeze->regardless, freeze->steps };

    while (runners.count < freeze->count && runners.tracees[-1].thread->plan == STOP_AS_RUNNER) {
        runners.tracees--;
        runners.count++;
    }
    set_urgent(runners.count > 0);
    int64_t start = clock_now();
    stop_plan(&runners, STOP_AS_RUNNER);
    live_memory_fill_pinned(&freeze->process->memory);
    release_plan(&runners, STOP_AS_RUNNER);
    if (runners.count)
        freeze->process->snapshot.pause = MAX(freeze->process->snapshot.pause, clock_now() - start);
    set_urgent(false);
}

static void *trace(void *argument)
{
    struct freeze *freeze = argument;

    stop_plan(freeze, STOP_AS_SLEEPER);
    stop_plan(freeze, STOP_AS_TIMED);
    pause_runners(freeze);
    collect(freeze, READ_IN_PLACE, 0);
    release_plan(freeze, STOP_AS_TIMED);
    release_plan(freeze, STOP_AS_SLEEPER);
    collect(freeze, READ_IN_PLACE, straggler_patience);
    return NULL;
}

static bool has_died(const struct freeze *freeze, pid_t tid)
{
    siginfo_t info = { 0 };
    struct task_stat stat;

    if (waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
        return info.si_pid && info.si_code != CLD_TRAPPED;
    return errno == EINVAL && procfs_read_stat(freeze->process->tasks, tid, &stat) &&
           stat.state == 'Z';
}

/*
 * An exec waits for us to reap the threads that it killed, while our next attach waits for the exec
 * (check-harm: repeated-exec). The main thread is left for its parent, which may be our caller.
 */
static void reap_dead_threads(const struct freeze *freeze)
{
    each_tracee(tracee, freeze) {
        pid_t tid = tracee->thread->snapshot.tid;
        if (tid != freeze->process->snapshot.pid && has_died(freeze, tid))
            waitpid(tid, NULL, WNOHANG | __WALL);
    }
}

/* The tracer may end anywhere, because it allocates nothing and takes no lock. */
static void end_this_thread(int signal_number)
{
    (void)signal_number;
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): a bare system call is safe */
    syscall(SYS_exit, 0);
}

/* An attach waits for as long as an exec does, and is restarted after any handler that returns. */
static void supervise(struct freeze *freeze, pthread_t tracer)
{
    int64_t latest_step = clock_now();

    for (unsigned seen = 0; !join_within(tracer, 5 * MILLISECOND);) {
        if (seen != *freeze->steps) {
            seen = *freeze->steps;
            latest_step = clock_now();
            continue;
        }
        reap_dead_threads(freeze);
        if (clock_now() - latest_step > stuck_tracer_limit) {
            signal(SIGRTMAX, end_this_thread);
            pthread_kill(tracer, SIGRTMAX);
        }
    }
}

/* The tracer takes none of our signals: Ctrl-Z must not catch it while it holds a thread. */
static void run_tracer(struct freeze *freeze)
{
    sigset_t all, before;
    pthread_t tracer;

    sigfillset(&all);
    sigdelset(&all, SIGRTMAX);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (start_thread(&tracer, trace, freeze))
        supervise(freeze, tracer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void freeze_threads(struct live_process *process, const struct live_thread_list *threads,
                    bool regardless)
{
    CLEANUP(free_pointer) struct tracee *tracees = alloc_zeroed(threads->count, sizeof *tracees);
    atomic_uint steps = 0;
    struct freeze freeze = { process, tracees, 0, regardless, &steps };

    for (enum plan plan = STOP_AS_SLEEPER; plan <= STOP_AS_RUNNER; plan++)
        list_each(thread, threads)
            if ((*thread)->plan == plan)
                tracees[freeze.count++].thread = *thread;
    if (freeze.count)
        run_tracer(&freeze);
    each_tracee(tracee, &freeze) {
        struct live_thread *thread = tracee->thread;
        thread->plan = thread->was_stopped    ? READ_NO_MORE
                       : thread->changed_call ? PLAN_AGAIN
                                              : READ_IN_PLACE;
        thread->changed_call = false;
        if (thread->was_stopped)
            usage_history_add_stop(&thread->usage);
        else if (thread->plan == READ_IN_PLACE)
            thread->snapshot.note = "read in place: it could not be stopped in time, unharmed";
    }
}
