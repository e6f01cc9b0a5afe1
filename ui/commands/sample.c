/* `hangtrace sample` */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/output_file.h"
#include "base/strings.h"
#include "inspector/driver/sampler.h"
#include "ui/cli/command.h"
#include "ui/cli/interruption.h"
#include "ui/cli/progress_line.h"
#include "ui/commands/inspect_settings.h"
#include "ui/commands/output.h"
#include "ui/commands/targets.h"
#include "ui/samples/samples.h"
#include "ui/tui/tui.h"

enum { HIGHEST_RATE = 1000 };

struct sample_format {
    const char *name;
    void (*write_profile)(FILE *out, const struct profile *profile);
    const struct format *report_format; /* if it shows the last report instead */
};

static const struct sample_format formats[] = {
    { "text", samples_write_summary, NULL },
    { "folded", samples_write_folded, NULL },
    { "callgrind", samples_write_callgrind, NULL },
    { "json", NULL, &json_format },
    { "html", NULL, &html_format },
};

struct sample_settings {
    struct target_settings chosen;
    struct sampler_options sampler;
    const struct sample_format *format;
    const char *output;
    bool view;
};

static const struct sample_format *sample_format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

static struct error *option_format(const char *text, void *field)
{
    const struct sample_format **format = field;

    *format = sample_format_named(text);
    return *format
               ? NULL
               : error_create(EINVAL, "'%s' is not text, folded, callgrind, json or html", text);
}

static struct error *option_rate(const char *text, void *field)
{
    char *end;
    double rate = strtod(text, &end);

    end += strspn(end, " ");
    if ((*end && strcasecmp(end, "hz") != 0) || !(rate >= 0.001 && rate <= HIGHEST_RATE))
        return error_create(EINVAL, "'%s' is not a number from 0.001 to %d", text, HIGHEST_RATE);
    *(int64_t *)field = (int64_t)((double)SECOND / rate);
    return NULL;
}

#define FIELD(name) offsetof(struct sample_settings, name)

static const struct option_row sample_rows[] = {
    { "duration", 'd', "DURATION",
      "how long to sample (5s); 0 is until Ctrl-C or the targets' exit", option_duration,
      FIELD(sampler.duration) },
    { "rate", 'r', "HZ", "samples a second, on average (50)", option_rate,
      FIELD(sampler.interval) },
    { "format", 'f', "FORMAT",
      "text (a summary), folded (for flame graphs), callgrind (for KCachegrind), or json or html "
      "(the last stacks, with each thread's shares)",
      option_format, FIELD(format) },
    { "output", 'o', "FILE", "write there; without --format, the name chooses the format",
      option_text, FIELD(output) },
    { "view", 0, NULL, "show the last stacks and each thread's shares in the interactive view",
      option_flag, FIELD(view) },
    { 0 },
};

static const struct sample_format *choose_format(const struct sample_settings *settings)
{
    if (settings->format || !settings->output)
        return settings->format ?: &formats[0];

    const struct format *by_extension = format_for_path(settings->output);
    if (by_extension)
        return sample_format_named(by_extension->name) ?: &formats[0];
    return string_matches(path_base_name(settings->output), "callgrind.out* *.callgrind")
               ? sample_format_named("callgrind")
               : &formats[0];
}

static bool keep_sampling(void *line, const struct profile *profile)
{
    char activity[80];

    snprintf(activity, sizeof activity, "sampling for %.0f s; Ctrl-C ends it and keeps the samples",
             profile->seconds);
    return progress_line_update(line, activity, 0, 0) && !interruption_signal();
}

/* `last` is filled only if the view or the format needs it. */
static struct error *sample_into(const struct sample_settings *settings, FILE *out,
                                 struct report *last)
{
    CLEANUP(profile_deinit) struct profile profile = { 0 };
    const struct sample_format *format = choose_format(settings);
    struct progress_line line = progress_line_start();
    struct sampler_options options = settings->sampler;

    options.keep_going = keep_sampling;
    options.context = &line;

    struct error *error =
        sampler_run(&options, &profile, settings->view || format->report_format ? last : NULL);
    progress_line_erase(&line);
    if (error)
        return error;
    profile_sort(&profile);
    samples_annotate(last, &profile);
    if (format->report_format)
        format->report_format->write(out, last, 1, &(struct render_options){ 0 });
    else
        format->write_profile(out, &profile);
    return NULL;
}

static struct error *sample_and_show(const struct sample_settings *settings)
{
    CLEANUP(output_deinit) struct output output = { .path = settings->output };
    CLEANUP(report_deinit) struct report last = { 0 };
    struct output screen = { 0 };

    output_settle(&output);
    /* A path that cannot be written should not cost the samples. */
    struct error *error = output_open(&output);
    if (error)
        return error;
    interruption_catch();
    error = sample_into(settings, output.path ? output.file.stream : stdout, &last)
                ?: output_finish(&output) ?: output_flush(stdout, "standard output");
    interruption_release();
    if (error || !settings->view)
        return error;
    output_settle(&screen);
    return tui_run(&(struct tui_source){ .reports = &last, .count = 1 }, &screen.render,
                   &(enum verdict){ VERDICT_HEALTHY });
}

static struct error *check(struct sample_settings *settings, struct operands operands,
                           struct arena *arena)
{
    if (settings->view && !tui_available())
        return error_create(EINVAL, "--view needs a terminal; `-o FILE.json` saves what it shows");
    settings->sampler.inspect.tree = settings->chosen.tree;
    return find_targets(&settings->chosen, operands, arena, &settings->sampler.targets);
}

static int sample(int argc, char **argv)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct sample_settings settings = {
        .sampler = { .duration = 5 * SECOND,
                     .interval = SECOND / 50,
                     .inspect = default_inspect_options() },
    };
    struct error *error =
        check(&settings, command_parse(&sample_command, argc, argv, &settings), &arena);

    if (!error)
        error = sample_and_show(&settings);
    return error ? fail(error) : EXIT_SUCCESS;
}

const struct command sample_command = {
    .name = "sample",
    .summary = "sample the stacks of a process that spins or crawls",
    .usage = "[OPTION]... [TARGET]...",
    .description =
        "Takes the stacks of all threads again and again, blocked ones too, and says\n"
        "where the time goes, which locks are waited for, and who holds them. Ctrl-C or\n"
        "the targets' exit ends it early, and keeps the samples. Exits with 0, or with 2\n"
        "if it could not look.\n",
    .examples = "  hangtrace sample 4821\n"
                "  hangtrace sample --tree --name '^gunicorn$'\n"
                "  hangtrace sample --duration 1m --format folded 4821 | flamegraph.pl > wall.svg\n"
                "  hangtrace sample -o callgrind.out.4821 4821\n",
    .options =
        (const struct option_group[]){
            { "Targets", target_option_rows, FIELD(chosen) },
            { "Options", sample_rows, 0 },
            { "Inspecting", symbol_option_rows, FIELD(sampler.inspect) },
            { NULL, stop_option_rows, FIELD(sampler.inspect) },
            { 0 },
        },
    .run = sample,
};
