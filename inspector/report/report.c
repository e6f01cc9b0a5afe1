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
