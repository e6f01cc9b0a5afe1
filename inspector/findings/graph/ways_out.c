#include "inspector/findings/graph/ways_out.h"

#include <signal.h>

#include "base/signals.h"
#include "inspector/runtimes/libc/libc.h"
#include "unwind/symbols/symbols.h"

/* glibc keeps 32 and 33 for itself and musl 34 too, so a program's own start at 35 in both. */
enum { FIRST_OWN_REALTIME = 35 };

/* These mean whatever the program says, so a handler is there to be sent one. */
static const uint64_t custom_signals =
    SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGUSR2) | ~(SIGNAL_BIT(FIRST_OWN_REALTIME) - 1);
/* These tell a service to reload or stop. Filters catch them too, to remove temporary files. */
static const uint64_t service_signals =
    SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGALRM);
/* Shells and interpreters catch this whether or not their script has a use for it. */
static const uint64_t keyboard_signals = SIGNAL_BIT(SIGINT);

static struct signal_facts signals_of(const struct process *process)
{
    struct host *host = process->scene->host;

    return host ? *host->signals(host, process->snapshot) : (struct signal_facts){ 0 };
}

/*
 * The kernel does not show alarm() or setitimer(), but a program that links to neither has set
 * none. An export counts too: a sanitizer's runtime inside the program wraps them.
 */
static bool may_have_set_alarm(const struct process *process)
{
    if (!(signals_of(process).caught & SIGNAL_BIT(SIGALRM)))
        return false;
    if (!process->space || process_libc_kind(process) == LIBC_STATIC)
        return true;
    list_each(mapping, &process->snapshot->mappings) {
        struct module *module =
            mapping->executable ? space_module_at(process->space, mapping->start) : NULL;
        if (module && !module_is_libc(process, module) &&
            module_may_use(module, "alarm ualarm setitimer timer_create"))
            return true;
    }
    return false;
}

/* A handler makes these calls fail with EINTR. Waits for locks in memory just go on after it. */
static bool is_interruptible(const struct thread *thread)
{
    enum wait_kind kind = thread->wait.resource->kind;
    bool in_vfork = kind == WAIT_CHILD && thread->snapshot->state == 'D';

    return thread->wait.runs_handlers || (wait_traits[kind].interruptible && !in_vfork);
}

static const char *first_signal_name(struct arena *arena, uint64_t signals)
{
    int number = __builtin_ctzll(signals) + 1;

    return standard_signal_name(number) ?: arena_printf(arena, "signal %d", number);
}

static struct way_out by_signal(const struct thread *thread, enum way_out_kind kind,
                                uint64_t signals)
{
    struct arena *arena = &thread->process->scene->arena;

    return (struct way_out){ .kind = kind,
                             .text = arena_printf(arena, "%s, which process %d catches",
                                                  first_signal_name(arena, signals),
                                                  thread->process->snapshot->pid) };
}

/* `outermost` is false if its parent is in the cycle, and so cannot be the one to signal it. */
static struct way_out by_request(const struct thread *thread, bool outermost)
{
    uint64_t caught = signals_of(thread->process).caught;
    uint64_t usual = caught & (outermost ? custom_signals | service_signals : custom_signals);
    uint64_t remote = caught & (service_signals | keyboard_signals);

    if (usual)
        return by_signal(thread, WAY_OUT_USUAL, usual);
    return remote ? by_signal(thread, WAY_OUT_REMOTE, remote) : (struct way_out){ 0 };
}

static struct way_out by_timer(const struct thread *thread)
{
    const struct process *process = thread->process;

    if (signals_of(process).has_timer)
        return (struct way_out){ .kind = WAY_OUT_USUAL,
                                 .text = arena_printf(&process->scene->arena,
                                                      "a POSIX timer of process %d",
                                                      process->snapshot->pid) };
    return may_have_set_alarm(process) ? by_signal(thread, WAY_OUT_USUAL, SIGNAL_BIT(SIGALRM))
                                       : (struct way_out){ 0 };
}

static bool may_exit(const struct process *process)
{
    list_each(thread, &process->threads)
        if (!(*thread)->wait.resource || (*thread)->wait.timed)
            return true;
    return false;
}

/* Whether a call goes on after the handler depends on SA_RESTART, which /proc does not show. */
static struct way_out by_child(const struct thread *thread)
{
    struct scene *scene = thread->process->scene;

    if (!is_interruptible(thread) || !(signals_of(thread->process).caught & SIGNAL_BIT(SIGCHLD)))
        return (struct way_out){ 0 };
    struct child_list children = process_children(thread->process);
    list_each(child, &children) {
        const struct process *known = scene_process(scene, child->pid);
        if (!known || may_exit(known))
            return (struct way_out){ .kind = WAY_OUT_USUAL,
                                     .text = arena_printf(
                                         &scene->arena,
                                         "the exit of process %d, since its parent catches SIGCHLD",
                                         child->pid) };
    }
    return (struct way_out){ 0 };
}

static struct way_out by_fifo(const struct resource *resource)
{
    if (!resource->fifo)
        return (struct way_out){ 0 };
    return (struct way_out){ .kind = WAY_OUT_USUAL,
                             .text =
                                 arena_printf(&resource->process->scene->arena,
                                              "a process that opens the FIFO %s", resource->fifo) };
}

static void keep_likelier(struct way_out *best, struct way_out other)
{
    if (other.kind > best->kind)
        *best = other;
}

struct way_out find_way_out(const struct thread_list *cycle, bool idle)
{
    struct arena *arena = &cycle->items[0]->process->scene->arena;
    struct map members = { 0 }, timers = { 0 };
    struct way_out best = { 0 };

    list_each(thread, cycle)
        map_put(arena, &members, (*thread)->process->snapshot->pid, *thread);
    list_each(item, cycle) {
        const struct thread *thread = *item;
        const struct process_snapshot *process = thread->process->snapshot;
        /* Go catches every signal, and yet none reaches a goroutine that is parked. */
        if (thread->task && !thread->tid && !thread->wait.runs_handlers)
            continue;
        struct way_out *timer = map_get(&timers, process->pid);
        if (!timer) {
            timer = arena_new(arena, struct way_out);
            *timer = by_timer(thread);
            map_put(arena, &timers, process->pid, timer);
        }
        timer->by_timer = timer->kind && is_interruptible(thread);
        if (timer->by_timer)
            return *timer;
        keep_likelier(&best, *timer);
        if (best.kind != WAY_OUT_USUAL)
            keep_likelier(&best, by_child(thread));
        keep_likelier(&best, by_fifo(thread->wait.resource));
        /* A handler can give idle threads work, but it does not unlock a lock or drain a pipe. */
        if (idle)
            keep_likelier(&best, by_request(thread, !map_get(&members, process->parent)));
    }
    return best;
}

void find_interrupters(struct scene *scene)
{
    list_each(item, &scene->resources) {
        struct resource *resource = *item;
        /* make waits for a job token like this, and takes a child's exit in place of one. */
        if (scene->host && resource->analysis.holders.count && !resource->analysis.unknown_party &&
            (resource->reads_input || resource->kind == WAIT_POLL) &&
            signals_of(resource->process).caught & SIGNAL_BIT(SIGCHLD))
            resource->analysis.interrupters = process_children(resource->process);
    }
}
