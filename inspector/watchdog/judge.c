#include "inspector/watchdog/judge.h"

#include <sys/param.h>

#include "base/clock.h"
#include "inspector/report/hung_tests.h"
#include "inspector/watchdog/suspects.h"

/* How long an inspection gets to see that a running thread makes no progress. */
static const int64_t spin_watch = 500 * MILLISECOND;
/* The longest time between two looks at suspects that have not changed. */
static const int64_t longest_rest = 300 * SECOND;

static struct pending_finding *find_pending(const struct judge *judge, uint64_t key)
{
    list_each(pending, &judge->findings)
        if (pending->key == key)
            return pending;
    return NULL;
}

static bool is_due(const struct pending_finding *pending, const struct watched_tree *tree)
{
    return pending_finding_decide(pending, tree) == DECISION_END;
}

/* Drops the findings that are closed or already ended, or whose threads have moved. */
static void prune_pending(struct judge *judge, const struct watched_tree *tree)
{
    struct judge old = *judge;

    judge->arena = (struct arena){ 0 };
    judge->findings = (__typeof__(judge->findings)){ 0 };
    list_each(pending, &old.findings) {
        if (pending_finding_decide(pending, tree) == DECISION_IGNORE ||
            map_get(&old.ended_findings, pending->key))
            continue;
        struct pending_finding *kept = list_add(&judge->arena, &judge->findings, *pending);
        kept->parties = (__typeof__(kept->parties)){ 0 };
        list_each(party, &pending->parties)
            list_add(&judge->arena, &kept->parties, *party);
    }
    arena_deinit(&old.arena);
}

/* Adds or updates a pending finding, valid until the next is added. Null if it is ignored. */
static const struct pending_finding *
note_finding(struct judge *judge, const struct watched_tree *tree, const struct report_index *index,
             const struct report_finding *finding, int64_t seen_at)
{
    struct pending_finding fresh;

    pending_finding_init(&fresh, &judge->arena, tree, index, finding, seen_at);
    if (pending_finding_decide(&fresh, tree) == DECISION_IGNORE ||
        map_get(&judge->ended_findings, fresh.key))
        return NULL;

    struct pending_finding *known = find_pending(judge, fresh.key);
    if (!known)
        return list_add(&judge->arena, &judge->findings, fresh);
    fresh.first_seen = known->first_seen;
    *known = fresh;
    return known;
}

/* A look that fails finds nothing; the report at the time limit will say why. */
static void look_for_findings(struct judge *judge, struct watched_tree *tree,
                              const struct look *look, struct report *ret)
{
    struct report_index index = { 0 };
    int64_t seen_at = tree->poll.time;

    error_destroy(watched_tree_look(tree, look, ret));
    report_index_init(&ret->arena, ret, &index);
    list_each(finding, &ret->findings)
        note_finding(judge, tree, &index, finding, seen_at);
    list_each(pending, &judge->findings)
        pending_finding_end_look(pending, look->targets, seen_at);
}

/* See pending_finding_has_tasks(). */
static void revisit_tasks(struct judge *judge, struct watched_tree *tree)
{
    CLEANUP(report_deinit) struct report report = { 0 };
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list targets = { 0 };

    list_each(pending, &judge->findings)
        if (pending_finding_has_tasks(pending) &&
            tree->poll.time - pending->last_seen >= suspects_still_limit(tree->options))
            pending_finding_list_targets(pending, &tree->poll, &arena, &targets);
    if (targets.count && can_afford_look(tree, true))
        look_for_findings(judge, tree, &(struct look){ .targets = &targets, .stop = STOP_NONE },
                          &report);
}

static bool has_due_finding(const struct judge *judge, const struct watched_tree *tree)
{
    list_each(pending, &judge->findings)
        if (is_due(pending, tree))
            return true;
    return false;
}

/*
 * Unchanged suspects are looked at again now and then, since a look can miss a hang by chance, as
 * when a process that it cannot read comes and goes.
 */
static bool is_look_due(const struct judge *judge, const struct watched_tree *tree,
                        const struct suspects *suspects)
{
    bool changed = suspects->others_fresh || tree->poll.last_departure > judge->looked_at;
    int64_t rest = changed ? suspects_still_limit(tree->options) : judge->rest;

    if (!suspects->processes.count)
        return false;
    if (suspects->fresh)
        return can_afford_look(tree, true);
    return tree->poll.time - judge->looked_at >= rest && can_afford_look(tree, false);
}

static void screen_suspects(struct judge *judge, struct watched_tree *tree)
{
    CLEANUP(report_deinit) struct report in_place = { 0 };
    CLEANUP(report_deinit) struct report stopped = { 0 };
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct suspects suspects = { 0 };
    struct stop_plan plan = { 0 };

    suspects_find(tree, &arena, &suspects);
    if (!is_look_due(judge, tree, &suspects))
        return;
    judge->rest = suspects.fresh || !judge->rest ? suspects_still_limit(tree->options)
                                                 : MIN(2 * judge->rest, longest_rest);
    judge->looked_at = tree->poll.time;
    suspects_note_look(tree);
    look_for_findings(judge, tree,
                      &(struct look){ .targets = &suspects.processes, .stop = STOP_NONE },
                      &in_place);
    suspects_clear_harmless(tree, &in_place);
    if (has_due_finding(judge, tree))
        return;

    suspects_plan_stops(tree, &in_place, &arena, &plan);
    if (!plan.threads.count || map_get(&judge->stopped_states, plan.state))
        return;
    map_put(&judge->lasting_arena, &judge->stopped_states, plan.state, judge);
    look_for_findings(judge, tree,
                      &(struct look){ .targets = &plan.processes,
                                      .stop = STOP_HARMLESS,
                                      .stop_only = &plan.threads,
                                      .duration = plan.runners ? spin_watch : 0 },
                      &stopped);
}

/* Leaves in the report only the findings that are due. The others may rest on a single look. */
static void keep_due_findings(struct judge *judge, const struct watched_tree *tree, int64_t seen_at,
                              struct report *report, struct incident *ret)
{
    struct report_index index = { 0 };
    size_t kept = 0;

    report_index_init(&report->arena, report, &index);
    list_each(finding, &report->findings) {
        const struct pending_finding *pending = note_finding(judge, tree, &index, finding, seen_at);
        if (!pending || !is_due(pending, tree))
            continue;
        int64_t age = pending_finding_age(pending, &tree->poll);
        ret->still_for = kept ? MIN(ret->still_for, age) : age;
        pending_finding_list_processes(pending, &tree->poll, &report->arena, &ret->victims);
        map_put(&judge->lasting_arena, &judge->ended_findings, pending->key, judge);
        report->findings.items[kept++] = *finding;
    }
    report->findings.count = kept;
    if (kept)
        report->verdict = report->findings.items[0].kind;
    report_mark_hung_tests(report, NULL);
    report->watched_seconds = (double)ret->still_for / (double)SECOND;
}

/*
 * The last check stops the processes. If it keeps failing to confirm a finding, give up until the
 * threads move.
 */
static bool may_check(struct judge *judge, const struct pending_finding *pending,
                      const struct tree_poll *poll)
{
    enum { MOST_CHECKS = 2 };
    uint64_t state = hash_word(pending->key, poll->time - pending_finding_age(pending, poll));

    for (int checks = 0; checks < MOST_CHECKS; checks++) {
        if (!map_get(&judge->stopped_states, state + checks)) {
            map_put(&judge->lasting_arena, &judge->stopped_states, state + checks, judge);
            return true;
        }
    }
    return false;
}

bool judge_review(struct judge *judge, struct watched_tree *tree, struct report *report_ret,
                  struct incident *ret)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list to_check = { 0 };
    struct look look = { .targets = &to_check, .stop = STOP_HARMLESS };

    if (!suspects_still_limit(tree->options))
        return false;
    if (!has_due_finding(judge, tree))
        revisit_tasks(judge, tree);
    prune_pending(judge, tree);
    if (!has_due_finding(judge, tree))
        screen_suspects(judge, tree);
    list_each(pending, &judge->findings) {
        if (!is_due(pending, tree))
            continue;
        pending->open = false; /* unless a look finds it again */
        if (!may_check(judge, pending, &tree->poll))
            continue;
        pending_finding_list_targets(pending, &tree->poll, &arena, &to_check);
        if (pending_finding_needs_watching(pending))
            look.duration = spin_watch;
    }

    int64_t seen_at = tree->poll.time;
    if (to_check.count) {
        error_destroy(watched_tree_look(tree, &look, report_ret));
        keep_due_findings(judge, tree, seen_at, report_ret, ret);
    }
    return ret->victims.count;
}
