#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "inspector/report/labels.h"
#include "ui/samples/samples.h"

enum { MOST_ROWS = 12, MOST_HOLDER_ROWS = 4 };

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

/* Samples as a number of threads: 1 is one thread, all of the time. */
static double threads(const struct profile *profile, uint64_t samples)
{
    return (double)samples / (double)profile->rounds;
}

/* "running 60%, mutex 40%" */
static const char *describe_time(struct arena *arena, const struct profile_group *group)
{
    uint64_t all = group->samples.all, rest = all - group->samples.running;
    const char *text = arena_printf(arena, "running %.0f%%", percent(group->samples.running, all));

    for (size_t kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        rest -= group->waits[kind];
        if (percent(group->waits[kind], all) > 0.5)
            text = arena_printf(arena, "%s, %s %.0f%%", text, wait_kind_names[kind],
                                percent(group->waits[kind], all));
    }
    return percent(rest, all) > 0.5
               ? arena_printf(arena, "%s, other waits %.0f%%", text, percent(rest, all))
               : text;
}

static const char *describe_holder(struct arena *arena, const struct profile_holder *holder)
{
    if (!holder->name)
        return "holder not known";

    const char *text = arena_printf(arena, "held by %s", holder->name);
    if (holder->hottest)
        text =
            arena_printf(arena, "%s, %s %s", text, holder->elsewhere_too ? "most often in" : "in",
                         frame_name(arena, &holder->hottest->frame));
    return holder->inferred ? arena_printf(arena, "%s (inferred)", text) : text;
}

static void write_rest(FILE *out, size_t count, size_t shown)
{
    if (count > shown)
        fprintf(out, "           and %zu more\n", count - shown);
}

struct function_row {
    const struct profile_function *function;
    uint64_t samples;
};

static int compare_rows(const void *a, const void *b)
{
    const struct function_row *x = a, *y = b;

    return (x->samples < y->samples) - (x->samples > y->samples);
}

static void write_functions(FILE *out, struct arena *arena, const struct profile *profile,
                            bool running)
{
    struct LIST_OF(struct function_row) rows = { 0 };

    list_each(function, &profile->functions) {
        struct sample_count own = (*function)->own;
        uint64_t samples = running ? own.running : own.all - own.running;
        if (samples)
            list_add(arena, &rows, (struct function_row){ *function, samples });
    }
    if (!rows.count)
        return;
    qsort(rows.items, rows.count, sizeof *rows.items, compare_rows);
    fprintf(out, "\n%s\n", running ? "Running in" : "Waiting in");
    for (size_t i = 0; i < rows.count && i < MOST_ROWS; i++) {
        const struct profile_function *function = rows.items[i].function;
        const struct profile_spot *hottest =
            running ? function->hottest_running : function->hottest_waiting;
        fprintf(out, "  %7.2f  %s\n", threads(profile, rows.items[i].samples),
                text_printable(arena, frame_place(arena, &hottest->frame)));
    }
    write_rest(out, rows.count, MOST_ROWS);
}

static void write_locks(FILE *out, struct arena *arena, const struct profile *profile)
{
    fputs(profile->locks.count ? "\nWaiting for locks\n" : "\nNo thread waited for a lock.\n", out);
    for (size_t i = 0; i < profile->locks.count && i < MOST_ROWS; i++) {
        const struct profile_lock *lock = profile->locks.items[i];
        fprintf(out, "  %7.2f  %s\n", threads(profile, lock->samples),
                text_printable(arena, lock->description));
        for (size_t k = 0; k < lock->holders.count && k < MOST_HOLDER_ROWS; k++)
            fprintf(out, "           %3.0f%%  %s\n",
                    percent(lock->holders.items[k].samples, lock->samples),
                    text_printable(arena, describe_holder(arena, &lock->holders.items[k])));
        write_rest(out, lock->holders.count, MOST_HOLDER_ROWS);
    }
    write_rest(out, profile->locks.count, MOST_ROWS);
}

static void write_groups(FILE *out, struct arena *arena, const struct profile *profile)
{
    fputs("\nThreads, by name\n", out);
    for (size_t i = 0; i < profile->groups.count && i < MOST_ROWS; i++) {
        const struct profile_group *group = profile->groups.items[i];
        fprintf(out, "  %7.2f  %-15s  %s\n", threads(profile, group->samples.all),
                text_printable(arena, group->name), describe_time(arena, group));
    }
    write_rest(out, profile->groups.count, MOST_ROWS);
}

static const char *describe_sampling(struct arena *arena, const struct profile *profile)
{
    return arena_printf(arena, "%" PRIu64 " sample%s in %.1f s", profile->rounds,
                        plural(profile->rounds), profile->seconds);
}

void samples_write_summary(FILE *out, const struct profile *profile)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    fprintf(out, "%d (%s)", profile->pid,
            profile->command.count ? text_printable(&arena, profile->command.items[0]) : "?");
    if (profile->most_processes > 1)
        fprintf(out, " and up to %zu more process%s", profile->most_processes - 1,
                profile->most_processes == 2 ? "" : "es");
    fprintf(out, ": %s. On average %.2f threads ran and %.2f waited.\n",
            describe_sampling(&arena, profile), threads(profile, profile->samples.running),
            threads(profile, profile->samples.all - profile->samples.running));
    fputs("Each figure is a number of threads: 1.00 is one thread, all of the time.\n", out);
    write_functions(out, &arena, profile, true);
    write_locks(out, &arena, profile);
    write_functions(out, &arena, profile, false);
    write_groups(out, &arena, profile);
    if (profile->notes.count || profile->longest_pause > 0)
        fputc('\n', out);
    list_each(note, &profile->notes)
        fprintf(out, "Note: %s\n", text_printable(&arena, *note));
    if (profile->longest_pause > 0)
        fprintf(out, "The longest pause of a running thread was %.1f ms.\n",
                1000 * profile->longest_pause);
}

static const char *describe_group(struct arena *arena, const struct profile_group *group)
{
    const struct profile_spot *usual = group->hottest;

    return arena_printf(
        arena, "%s: %s; %.0f%% in %s", group->most_threads > 1 ? "samples of this name" : "samples",
        describe_time(arena, group), percent(usual->samples.all, group->samples.all),
        frame_place(arena, &usual->frame));
}

void samples_annotate(struct report *report, const struct profile *profile)
{
    struct arena *arena = &report->arena;

    list_add(
        arena, &report->notes,
        arena_printf(arena, "The stacks are the last of %s.", describe_sampling(arena, profile)));
    for (size_t i = 0; i < profile->locks.count && i < MOST_ROWS; i++) {
        const struct profile_lock *lock = profile->locks.items[i];
        list_add(arena, &report->notes,
                 arena_printf(arena, "On average %.2f threads waited for %s; %.0f%% %s.",
                              threads(profile, lock->samples), lock->description,
                              percent(lock->holders.items[0].samples, lock->samples),
                              describe_holder(arena, &lock->holders.items[0])));
    }
    list_each(process, &report->processes) {
        list_each(thread, &process->threads) {
            const struct profile_group *group = profile_find_group(profile, thread->name);
            if (!group || !process->target)
                continue;
            const char *shares = describe_group(arena, group);
            thread->situation = thread->situation
                                    ? arena_printf(arena, "%s; %s", thread->situation, shares)
                                    : shares;
        }
    }
}
