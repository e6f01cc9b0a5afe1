#include "inspector/capture/proc/last_run.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "inspector/capture/proc/procfs.h"

/* A CPU's clock leaves out interrupts and stolen time, so each drifts from the others. */
struct cpu_clock {
    int cpu;
    bool known;
    int64_t offset; /* add it to get our clock */
};

static bool parse_last_run(const char *text, int64_t *ret)
{
    char *at = (char *)procfs_field(text, "se.exec_start");

    if (!at)
        return false;
    *ret = strtoll(at, &at, 10) * MILLISECOND;
    *ret += *at == '.' ? strtoll(at + 1, NULL, 10) : 0;
    return true;
}

static void *read_own_clock(void *argument)
{
    struct cpu_clock *clock = argument;
    char text[256];
    int64_t started = 0;
    cpu_set_t only;

    CPU_ZERO(&only);
    CPU_SET(clock->cpu, &only);
    clock->known = sched_setaffinity(0, sizeof only, &only) == 0 &&
                   procfs_read(AT_FDCWD, text, sizeof text, "/proc/thread-self/sched") &&
                   parse_last_run(text, &started) && sched_getcpu() == clock->cpu;
    clock->offset = clock_now() - started;
    return NULL;
}

/* The only way to read a CPU's clock is to run there. One that is barred to us is left alone. */
static void visit_cpu(struct cpu_clock *clock)
{
    cpu_set_t allowed;
    pthread_t visitor;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET(clock->cpu, &allowed))
        return;
    if (!start_thread(&visitor, read_own_clock, clock))
        return;
    /* A real-time thread may never give that CPU up. */
    while (!join_within(visitor, 100 * MILLISECOND))
        pthread_setaffinity_np(visitor, sizeof allowed, &allowed);
}

/* /proc counts from boot with any suspend, which clock_now() leaves out. */
static int64_t start_of(const struct task_stat *stat)
{
    struct timespec up;

    clock_gettime(CLOCK_BOOTTIME, &up);
    int64_t started = (int64_t)stat->start_time * (SECOND / sysconf(_SC_CLK_TCK));
    return clock_now() - (up.tv_sec * SECOND + up.tv_nsec - started);
}

bool read_last_run(struct cpu_clocks *clocks, int tasks, pid_t tid, const struct task_stat *stat,
                   int64_t *ret)
{
    int last_cpu = stat->last_cpu;
    char text[256];

    if (last_cpu < 0 || last_cpu >= CPU_SETSIZE ||
        !procfs_read_task(tasks, tid, "sched", text, sizeof text) || !parse_last_run(text, ret))
        return false;
    /* migrate_task_rq_fair zeroes the time, and a thread that sleeps on does not set it again. */
    if (!*ret)
        return false;

    struct cpu_clock *clock = map_get(&clocks->offsets, last_cpu);
    if (!clock) {
        clock = arena_new(&clocks->arena, struct cpu_clock);
        clock->cpu = last_cpu;
        visit_cpu(clock);
        map_put(&clocks->arena, &clocks->offsets, last_cpu, clock);
    }
    *ret += clock->offset;
    /* A clock that has drifted must not make it idle for longer than it has lived. */
    *ret = MAX(*ret, start_of(stat));
    return clock->known;
}
