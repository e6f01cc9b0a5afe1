/* The words for suspicions about parties that wait for nobody in particular. */
#include "inspector/explain/leads.h"

#include <string.h>

#include "base/clock.h"
#include "base/signals.h"
#include "base/strings.h"
#include "inspector/report/labels.h"

/* "SIGINT or SIGTERM" */
static const char *list_signals(uint64_t signals, struct arena *arena)
{
    enum { MOST_NAMED = 6 };
    const char *list = "";

    for (int named = 0; signals; named++) {
        int number = __builtin_ctzll(signals) + 1;
        signals &= signals - 1;
        if (named == MOST_NAMED)
            return arena_printf(arena, "%s or another signal", list);
        const char *name = standard_signal_name(number) ?: arena_printf(arena, "signal %d", number);
        list = arena_printf(arena, "%s%s%s", list, !named ? "" : signals ? ", " : " or ", name);
    }
    return list;
}

/* "main (4821) waits for condition variable ready", and how many others are in the same plight. */
static const char *describe_waiters(const struct suspicion *finding, party_namer *who,
                                    struct arena *arena)
{
    const struct thread *first = finding->culprits.items[0];
    const struct resource *awaited = first->wait.resource;
    size_t alike = 0, tasks = 0, count = finding->culprits.count;

    list_each(party, &finding->culprits) {
        alike += (*party)->wait.resource == awaited;
        tasks += (*party)->wait.resource == awaited && (*party)->task;
    }
    const char *verb = alike > 1 ? "wait" : "waits";
    if (finding->waited >= SECOND)
        verb = arena_printf(arena, "%s waited %s", alike > 1 ? "have" : "has",
                            seconds_brief(arena, (double)finding->waited / SECOND));
    return arena_printf(
        arena, "%s %s for %s%s",
        alike > 1 ? count_parties(arena, alike - tasks, tasks) : who(first, arena), verb,
        awaited->description,
        count > alike ? arena_printf(arena, ", and %zu more for something else", count - alike)
                      : "");
}

/* The command line as ps shows it. Servers rewrite it to say what each worker is doing. */
static const char *title_of(const struct process *process, struct arena *arena)
{
    enum { LONGEST = 240 }; /* PostgreSQL's has two names of up to 63 bytes before its state */
    const char *title = "";

    list_each(word, &process->snapshot->command)
        if (**word && strlen(title) < LONGEST)
            title = arena_printf(arena, "%s%s%s", title, *title ? " " : "", *word);
    return arena_printf(arena, "%.*s", LONGEST, title);
}

/* Each kind of title once, with its count; empty if the crowd is in one process. */
static const char *list_titles(const struct thread_list *crowd, struct arena *arena)
{
    enum { MOST_NAMED = 3 };
    struct {
        const char *title;
        size_t count;
    } titles[MOST_NAMED] = { 0 };
    const char *list = "";
    size_t others = 0;

    if (crowd->items[0]->process == crowd->items[crowd->count - 1]->process)
        return "";
    list_each(party, crowd) {
        const char *title = title_of((*party)->process, &(*party)->process->scene->arena);
        size_t i = 0;
        while (i < MOST_NAMED && titles[i].count &&
               hash_title(0, titles[i].title) != hash_title(0, title))
            i++;
        if (i == MOST_NAMED) {
            others++;
            continue;
        }
        titles[i].title = titles[i].title ?: title;
        titles[i].count++;
    }
    for (size_t i = 0; i < MOST_NAMED && titles[i].count; i++)
        list = arena_printf(arena, "%s%s %zu like \"%s\"", list, i ? "," : ":", titles[i].count,
                            titles[i].title);
    return others ? arena_printf(arena, "%s and %zu more", list, others) : list;
}

/* By its title, the PostgreSQL backend that has kept its locks longest with nothing to do. */
static const struct process *find_open_transaction(struct scene *scene)
{
    const struct process *oldest = NULL;

    list_each(process, &scene->processes)
        if (string_contains(title_of(*process, &scene->arena), " idle in transaction") &&
            (*process)->threads.count &&
            (!oldest || (*process)->threads.items[0]->snapshot->idle_since <
                            oldest->threads.items[0]->snapshot->idle_since))
            oldest = *process;
    return oldest;
}

/* " for 4m or more", or empty if that is unknown or too short to matter. */
static const char *describe_idleness(const struct thread *thread, struct arena *arena)
{
    int64_t idle = thread->progress.since - thread->snapshot->idle_since;

    if (!thread->snapshot->idle_known || idle < SECOND)
        return "";
    return arena_printf(arena, " for %s or more", seconds_brief(arena, (double)idle / SECOND));
}

static const char *summarise_crowd(const struct suspicion *lead, struct arena *arena)
{
    const char *titles = list_titles(&lead->culprits, arena);
    const struct process *suspect = find_open_transaction(lead->culprits.items[0]->process->scene);

    return arena_printf(arena, "%zu %s are held up in one place, deep in their work%s%s%s",
                        lead->culprits.count, *titles ? "workers" : "threads",
                        lead->waited < SECOND
                            ? ""
                            : arena_printf(arena, ", for up to %s",
                                           seconds_brief(arena, (double)lead->waited / SECOND)),
                        suspect ? arena_printf(arena, ", perhaps behind %d, idle in transaction%s",
                                               suspect->snapshot->pid,
                                               describe_idleness(suspect->threads.items[0], arena))
                                : "",
                        titles);
}

bool is_about_sleepers(const struct suspicion *finding)
{
    return finding->all_parked || finding->lead == LEAD_RESULT || finding->lead == LEAD_CROWD;
}

const char *summarise_sleepers(const struct suspicion *finding, party_namer *who,
                               struct arena *arena)
{
    if (finding->lead == LEAD_CROWD)
        return summarise_crowd(finding, arena);

    const char *waiters = describe_waiters(finding, who, arena);
    if (finding->lead == LEAD_RESULT)
        return waiters;
    if (!finding->lead)
        return arena_printf(arena, "%s, and nothing is left to wake %s", waiters,
                            finding->culprits.count > 1 ? "them" : "it");
    return arena_printf(arena, "%s; only %s could wake the process", waiters,
                        finding->waking_signals ? list_signals(finding->waking_signals, arena)
                                                : "a signal");
}

const char *hint_for_sleepers(const struct suspicion *finding)
{
    const struct process *process = finding->culprits.items[0]->process;
    enum wait_kind kind = finding->culprits.items[0]->wait.resource->kind;

    if (finding->lead == LEAD_CROWD &&
        string_starts_with(title_of(process, &process->scene->arena), "postgres: "))
        return "ask PostgreSQL who blocks them: SELECT pid, pg_blocking_pids(pid), state, "
               "xact_start, query FROM pg_stat_activity";
    if (finding->lead == LEAD_CROWD)
        return "they wait for something that the server keeps track of itself, such as a row's "
               "lock: ask it who has that";
    if (kind == WAIT_JOIN)
        return "check that the thread was told to stop, and that its loop looks at that";
    if (finding->lead == LEAD_RESULT)
        return "this looks like a wait for a result, not for work: find who should deliver it, and "
               "whether an error or an early return skipped that";
    if (kind == WAIT_BARRIER)
        return "no thread can run, so look for one that left without arriving";
    return "no thread can run, so look for one that left early, or for a wake-up that was sent "
           "before the wait began or to too few waiters";
}
