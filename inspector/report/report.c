#include "inspector/report/report.h"

#include "base/map.h"

const char *const verdict_names[VERDICT_COUNT] = {
    [VERDICT_HEALTHY] = "healthy",     [VERDICT_ASLEEP] = "asleep",
    [VERDICT_SPINNING] = "spinning",   [VERDICT_STALLED] = "stalled",
    [VERDICT_ABANDONED] = "abandoned", [VERDICT_DEADLOCK] = "deadlock",
};

const char *const lead_kind_names[LEAD_KIND_COUNT] = {
    [LEAD_CYCLE] = "cycle",
    [LEAD_HELD_LOCK] = "held_lock",
    [LEAD_SLOW_READER] = "slow_reader",
    [LEAD_SLOW_WRITER] = "slow_writer",
    [LEAD_WAKER_CYCLE] = "waker_cycle",
    [LEAD_STARVED_POOL] = "starved_pool",
    [LEAD_STOPPED] = "stopped",
    [LEAD_KERNEL] = "kernel",
    [LEAD_PEER] = "peer",
    [LEAD_EMPTY_READS] = "empty_reads",
    [LEAD_BUSY_LOOP] = "busy_loop",
    [LEAD_POLLING_LOOP] = "polling_loop",
    [LEAD_TRYLOCK_LOOP] = "trylock_loop",
    [LEAD_TICKING_STALL] = "ticking_stall",
    [LEAD_PARKED] = "parked",
    [LEAD_RESULT] = "awaits_result",
    [LEAD_CROWD] = "crowd",
    [LEAD_QUIET] = "quiet",
    [LEAD_UNKNOWN] = "unknown",
};

const char *const confidence_names[CONFIDENCE_COUNT] = {
    [CONFIDENCE_INFERRED] = "inferred",
    [CONFIDENCE_PROVEN] = "proven",
};

uint64_t party_key(pid_t pid, pid_t tid, int64_t task)
{
    return task ? hash_word(hash_word(0, pid), task) : (uint64_t)tid;
}

struct party_keys merge_parties(struct arena *arena, const struct pid_list *threads,
                                const struct task_references *tasks)
{
    struct party_keys keys = { 0 };
    size_t next = 0;

    list_each(task, tasks) {
        while (keys.count < task->position && next < threads->count)
            list_add(arena, &keys, party_key(0, threads->items[next++], 0));
        list_add(arena, &keys, party_key(task->pid, 0, task->id));
    }
    while (next < threads->count)
        list_add(arena, &keys, party_key(0, threads->items[next++], 0));
    return keys;
}

void report_deinit(struct report *report)
{
    arena_deinit(&report->arena);
    *report = (struct report){ 0 };
}

void report_set_time(struct report *report, time_t when)
{
    struct tm parts;
    char text[32];

    if (gmtime_r(&when, &parts) && strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts))
        report->time = arena_strdup(&report->arena, text);
}
