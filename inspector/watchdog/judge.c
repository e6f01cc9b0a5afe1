#include "inspector/watchdog/judge.h"

#include <sys/param.h>

#include "base/clock.h"
#include "inspector/watchdog/suspects.h"

/* For the inspector to see that a running thread gets nowhere. */
static const int64_t spin_watch = 500 * MILLISECOND;
static const int64_t longest_rest = 300 * SECOND;

static struct charge *find_charge(const struct judge *judge, uint64_t key)
{
    list_each(charge, &judge->charges)
        if (charge->key == key)
            return charge;
    return NULL;
}

static bool is_ripe(const struct charge *charge, const struct watch *watch)
{
    return charge_decide(charge, watch) == DECISION_END;
}

/* Keeps the charges that are still open, and whose threads have not moved. */
static void prune_charges(struct judge *judge, const struct watch *watch)
{
    struct judge old = *judge;

    judge->arena = (struct arena){ 0 };
    judge->charges = (__typeof__(judge->charges)){ 0 };
    list_each(charge, &old.charges) {
        if (charge_decide(charge, watch) == DECISION_IGNORE ||
            map_get(&old.ended_findings, charge->key))
            continue;
        struct charge *kept = list_add(&judge->arena, &judge->charges, *charge);
        kept->parties = (__typeof__(kept->parties)){ 0 };
        list_each(party, &charge->parties)
            list_add(&judge->arena, &kept->parties, *party);
    }
    arena_deinit(&old.arena);
}

/* Returns the finding's charge, brought up to date. It is valid until the next is added. */
static const struct charge *note_finding(struct judge *judge, const struct watch *watch,
                                         const struct report_index *index,
                                         const struct report_finding *finding, int64_t seen_at)
{
    struct charge fresh;

    charge_init(&fresh, &judge->arena, watch, index, finding, seen_at);
    if (charge_decide(&fresh, watch) == DECISION_IGNORE ||
        map_get(&judge->ended_findings, fresh.key))
        return NULL;

    struct charge *known = find_charge(judge, fresh.key);
    if (!known)
        return list_add(&judge->arena, &judge->charges, fresh);
    fresh.first_seen = known->first_seen;
    *known = fresh;
    return known;
}

/* A look that fails finds nothing; the report at the time limit will say why. */
static void look_for_findings(struct judge *judge, struct watch *watch, const struct look *look,
                              struct report *ret)
{
    struct report_index index = { 0 };
    int64_t seen_at = watch->pulse.time;

    error_destroy(watch_look(watch, look, ret));
    charge_index_report(&ret->arena, ret, &index);
    list_each(finding, &ret->findings)
        note_finding(judge, watch, &index, finding, seen_at);
}

static bool has_ripe_charge(const struct judge *judge, const struct watch *watch)
{
    list_each(charge, &judge->charges)
        if (is_ripe(charge, watch))
            return true;
    return false;
}

/* A look can miss a hang by chance, as when a process that it cannot read comes and goes. */
static bool is_look_due(const struct judge *judge, const struct watch *watch,
                        const struct suspects *suspects)
{
    bool changed = suspects->others_fresh || watch->pulse.last_departure > judge->looked_at;
    int64_t rest = changed ? suspects_patience(watch->options) : judge->rest;

    if (!suspects->processes.count)
        return false;
    if (suspects->fresh)
        return watch_can_afford(watch, true);
    return watch->pulse.time - judge->looked_at >= rest && watch_can_afford(watch, false);
}

static void screen_suspects(struct judge *judge, struct watch *watch)
{
    CLEANUP(report_deinit) struct report in_place = { 0 };
    CLEANUP(report_deinit) struct report stopped = { 0 };
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct suspects suspects = { 0 };
    struct stop_plan plan = { 0 };

    suspects_find(watch, &arena, &suspects);
    if (!is_look_due(judge, watch, &suspects))
        return;
    judge->rest = suspects.fresh || !judge->rest ? suspects_patience(watch->options)
                                                 : MIN(2 * judge->rest, longest_rest);
    judge->looked_at = watch->pulse.time;
    suspects_note_look(watch);
    look_for_findings(judge, watch,
                      &(struct look){ .targets = &suspects.processes, .stop = STOP_NONE },
                      &in_place);
    suspects_clear_harmless(watch, &in_place);
    if (has_ripe_charge(judge, watch))
        return;

    suspects_plan_stops(watch, &in_place, &arena, &plan);
    if (!plan.threads.count || map_get(&judge->stopped_states, plan.state))
        return;
    map_put(&judge->lasting_arena, &judge->stopped_states, plan.state, judge);
    look_for_findings(judge, watch,
                      &(struct look){ .targets = &plan.processes,
                                      .stop = STOP_HARMLESS,
                                      .stop_only = &plan.threads,
                                      .watch = plan.runners ? spin_watch : 0 },
                      &stopped);
}

/* Leaves in the report only the findings that have stood: the others rest on a single look. */
static void convict(struct judge *judge, const struct watch *watch, int64_t seen_at,
                    struct report *report, struct incident *ret)
{
    struct report_index index = { 0 };
    size_t kept = 0;

    charge_index_report(&report->arena, report, &index);
    list_each(finding, &report->findings) {
        const struct charge *charge = note_finding(judge, watch, &index, finding, seen_at);
        if (!charge || !is_ripe(charge, watch))
            continue;
        int64_t age = charge_age(charge, &watch->pulse);
        ret->stood = kept ? MIN(ret->stood, age) : age;
        charge_list_processes(charge, &watch->pulse, &report->arena, &ret->victims);
        map_put(&judge->lasting_arena, &judge->ended_findings, charge->key, judge);
        report->findings.items[kept++] = *finding;
    }
    report->findings.count = kept;
    if (kept)
        report->verdict = report->findings.items[0].kind;
    report->watched_seconds = (double)ret->stood / (double)SECOND;
}

/* A check stops the processes, so one that keeps failing must not go on for the same state. */
static bool may_check(struct judge *judge, const struct charge *charge, const struct pulse *pulse)
{
    enum { MOST_CHECKS = 2 };
    uint64_t state = hash_word(charge->key, pulse->time - charge_age(charge, pulse));

    for (int checks = 0; checks < MOST_CHECKS; checks++) {
        if (!map_get(&judge->stopped_states, state + checks)) {
            map_put(&judge->lasting_arena, &judge->stopped_states, state + checks, judge);
            return true;
        }
    }
    return false;
}

bool judge_review(struct judge *judge, struct watch *watch, struct report *report_ret,
                  struct incident *ret)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list accused = { 0 };
    struct look look = { .targets = &accused, .stop = STOP_HARMLESS };

    if (!suspects_patience(watch->options))
        return false;
    prune_charges(judge, watch);
    if (!has_ripe_charge(judge, watch))
        screen_suspects(judge, watch);
    list_each(charge, &judge->charges) {
        if (!is_ripe(charge, watch))
            continue;
        charge->open = false; /* unless a look finds it again */
        if (!may_check(judge, charge, &watch->pulse))
            continue;
        charge_list_processes(charge, &watch->pulse, &arena, &accused);
        if (charge_needs_watching(charge))
            look.watch = spin_watch;
    }

    int64_t seen_at = watch->pulse.time;
    if (accused.count) {
        error_destroy(watch_look(watch, &look, report_ret));
        convict(judge, watch, seen_at, report_ret, ret);
    }
    return ret->victims.count;
}
