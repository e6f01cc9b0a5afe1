#include "ui/commands/dump.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "inspector/report/series.h"
#include "ui/cli/command.h"
#include "ui/cli/interruption.h"
#include "ui/cli/progress_line.h"
#include "ui/commands/inspect_settings.h"
#include "ui/commands/output.h"
#include "ui/commands/targets.h"
#include "ui/tui/tui.h"

struct dump {
    struct inspect_options inspect;
    struct target_settings chosen;
    int repeat;
    int64_t interval;
    struct output output;

    struct arena arena;
    struct pid_list targets;
    struct inspector *inspector;
};

static void dump_deinit(struct dump *dump)
{
    if (dump->inspector)
        inspector_destroy(dump->inspector);
    output_deinit(&dump->output);
    arena_deinit(&dump->arena);
}

/* Has the type of `tui_source.inspect`. */
static struct error *look(void *context, tui_progress *progress, void *progress_context,
                          struct report *ret)
{
    struct dump *dump = context;

    if (!dump->inspector) {
        dump->inspect.progress = progress;
        dump->inspect.progress_context = progress_context;
        dump->inspector = inspector_create(&dump->inspect);
        list_each(id, &dump->targets)
            inspector_add_target(dump->inspector, *id);
    }
    return inspector_inspect(dump->inspector, ret);
}

static bool show_progress(void *line, const char *activity, size_t done, size_t total)
{
    return progress_line_update(line, activity, done, total) && !interruption_signal();
}

static struct error *next_look(struct dump *dump, struct progress_line *line, int64_t due, int done,
                               struct report *ret)
{
    for (int64_t left; !interruption_signal() && (left = due - clock_now()) > 0;) {
        progress_line_update(line, "waiting for the next look", done, dump->repeat);
        clock_sleep(left < 200 * MILLISECOND ? left : 200 * MILLISECOND);
    }
    return interruption_signal() ? error_create(ECANCELED, "interrupted")
                                 : look(dump, show_progress, line, ret);
}

/*
 * Text gives an earlier look one line, unless it has a hang that the next lacks. The other formats
 * are one document, so they get only the last.
 */
static struct error *write_earlier_look(struct output *output, int number,
                                        const struct report *report, const struct report *next)
{
    bool in_full =
        output->render.ungrouped ||
        (verdict_is_hang(report->verdict) &&
         (report->verdict != next->verdict || report->findings.count > next->findings.count));

    if (output->format != &text_format)
        return NULL;
    output->render.look = in_full ? 0 : number;
    struct error *error = output_write(output, report, 1);
    output->render.look = 0;
    if (!error)
        fputs(in_full ? "\n--------\n\n" : "\n", output->path ? output->file.stream : stdout);
    return error;
}

/* Follows the first look, `last`, with the others. Each replaces the one before. */
static struct error *take_series(struct dump *dump, struct progress_line *line, struct report *last)
{
    CLEANUP(series_deinit) struct series series = { 0 };
    int64_t first_time = clock_now(), last_time = first_time;

    for (series_add(&series, last); series.looks < dump->repeat; series_add(&series, last)) {
        CLEANUP(report_deinit) struct report next = { 0 };
        CLEANUP(error_cleanup)
        struct error *ended =
            next_look(dump, line, last_time + dump->interval, series.looks, &next);
        progress_line_erase(line);
        if (ended) {
            list_add(&last->arena, &last->notes,
                     arena_printf(&last->arena, "the series ended early: %s", ended->message));
            break;
        }
        last_time = clock_now();
        struct error *error = write_earlier_look(&dump->output, series.looks, last, &next);
        if (error)
            return error;
        struct report earlier = *last;
        *last = next;
        next = earlier;
    }
    if (series.looks > 1)
        series_conclude(&series, (double)(last_time - first_time) / SECOND, last);
    return NULL;
}

static struct error *write_report(struct dump *dump, enum verdict *verdict_ret)
{
    CLEANUP(report_deinit) struct report report = { 0 };
    struct progress_line line = progress_line_start();
    struct error *error = look(dump, show_progress, &line, &report);

    progress_line_erase(&line);
    if (!error && dump->repeat > 1) {
        interruption_catch();
        error = output_open(&dump->output) ?: take_series(dump, &line, &report);
    }
    *verdict_ret = report.verdict;
    error = error ?: output_write(&dump->output, &report, 1) ?: output_finish(&dump->output);
    /* Now that the looks are safe, a script that runs us must still see the signal. */
    if (!error && interruption_signal()) {
        interruption_release();
        raise(interruption_signal());
    }
    return error;
}

static int run(int argc, char **argv, bool may_explore)
{
    CLEANUP(dump_deinit)
    struct dump dump = { .inspect = default_inspect_options(), .repeat = 1, .interval = -1 };
    struct operands operands = command_parse(&dump_command, argc, argv, &dump);
    struct error *error = find_targets(&dump.chosen, operands, &dump.arena, &dump.targets);
    enum verdict verdict = VERDICT_HEALTHY;

    if (!error && dump.interval >= 0 && dump.repeat == 1)
        error = error_create(EINVAL, "--interval needs --repeat, with 2 or more looks");
    if (error)
        return fail(error);
    if (dump.interval < 0)
        dump.interval = SECOND;
    dump.inspect.tree = dump.chosen.tree;

    bool explore = may_explore && dump.repeat == 1 && output_is_interactive(&dump.output);
    output_settle(&dump.output);
    if (explore)
        error = tui_run(&(struct tui_source){ .inspect = look, .context = &dump },
                        &dump.output.render, &verdict);
    else
        error = write_report(&dump, &verdict);
    if (error)
        return fail(error);
    return verdict_is_hang(verdict) ? STATUS_HANG : STATUS_NO_HANG;
}

int dump_or_explore(int argc, char **argv)
{
    return run(argc, argv, true);
}

static int run_dump(int argc, char **argv)
{
    return run(argc, argv, false);
}

#define FIELD(name) offsetof(struct dump, name)

static const struct option_row time_rows[] = {
    { "watch", 0, "DURATION",
      "how long an unproven suspicion must stand (default 1s); 0 takes one look", option_duration,
      FIELD(inspect.watch) },
    { "repeat", 0, "N", "take N looks, and say which threads never moved", option_count,
      FIELD(repeat) },
    { "interval", 0, "DURATION", "the pause between those looks (default 1s)", option_duration,
      FIELD(interval) },
    { 0 },
};

const struct command dump_command = {
    .name = "dump",
    .summary = "print the verdict, its causes and all stacks",
    .usage = "[OPTION]... [TARGET]...",
    .description = "Says whether the targets are stuck and why, then prints every thread's stack.\n"
                   "A TARGET is a process id, or the id of any of its threads.\n"
                   "Exit status: 0 no hang found, 1 hang found, 2 could not look.\n",
    .examples = "  hangtrace dump 4821\n"
                "  hangtrace dump --tree -o hang.html 4821\n"
                "  hangtrace dump --name '^postgres$' --grep LWLock\n"
                "  hangtrace dump --repeat 5 --interval 2s 4821\n",
    .options =
        (const struct option_group[]){
            { "Targets", target_option_rows, FIELD(chosen) },
            { "Looking", time_rows, 0 },
            { NULL, stop_option_rows, FIELD(inspect) },
            { NULL, symbol_option_rows, FIELD(inspect) },
            { "Output", output_option_rows, FIELD(output) },
            { 0 },
        },
    .run = run_dump,
};
