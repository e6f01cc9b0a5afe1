#include "inspector/report/report.h"

const char *const verdict_names[VERDICT_COUNT] = {
    [VERDICT_HEALTHY] = "healthy",     [VERDICT_ASLEEP] = "asleep",
    [VERDICT_SPINNING] = "spinning",   [VERDICT_STALLED] = "stalled",
    [VERDICT_ABANDONED] = "abandoned", [VERDICT_DEADLOCK] = "deadlock",
};

const char *const lead_kind_names[LEAD_KIND_COUNT] = {
    [LEAD_CYCLE] = "cycle",
    [LEAD_HELD_LOCK] = "held_lock",
    [LEAD_SLOW_READER] = "slow_reader",
    [LEAD_UNKNOWN] = "unknown",
};

const char *const confidence_names[CONFIDENCE_COUNT] = {
    [CONFIDENCE_INFERRED] = "inferred",
    [CONFIDENCE_PROVEN] = "proven",
};

const char *const wait_kind_names[WAIT_KIND_COUNT] = {
    [WAIT_MUTEX] = "mutex",
    [WAIT_RWLOCK] = "rwlock",
    [WAIT_ONCE] = "once",
    [WAIT_SPINLOCK] = "spinlock",
    [WAIT_SANITIZER] = "sanitizer",
    [WAIT_GIL] = "gil",
    [WAIT_FILE_LOCK] = "file_lock",
    [WAIT_JOIN] = "join",
    [WAIT_CONDVAR] = "condvar",
    [WAIT_SEMAPHORE] = "semaphore",
    [WAIT_BARRIER] = "barrier",
    [WAIT_FUTEX] = "futex",
    [WAIT_PIPE] = "pipe",
    [WAIT_SOCKET] = "socket",
    [WAIT_CHILD] = "child",
    [WAIT_SIGNAL] = "signal",
    [WAIT_POLL] = "poll",
    [WAIT_SLEEP] = "sleep",
    [WAIT_IO] = "io",
    [WAIT_UNKNOWN] = "unknown",
};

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
