/* `hangtrace sample` */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output_file.h"
#include "base/strings.h"
#include "inspector/sampler.h"
#include "ui/command.h"
#include "ui/inspect_settings.h"
#include "ui/samples/samples.h"
#include "ui/tui/tui.h"

enum { HIGHEST_RATE = 1000 };

struct sample_format {
    const char *name;
    const char *file_names; /* patterns that choose it for -o */
    void (*write_profile)(FILE *out, const struct profile *profile);
    const struct format *report_format; /* if it shows the last report instead */
};

static const struct sample_format formats[] = {
    { "text", "*.txt", samples_write_summary, NULL },
    { "folded", "*.folded *.collapsed", samples_write_folded, NULL },
    { "callgrind", "callgrind.out* *.callgrind", samples_write_callgrind, NULL },
    { "json", "*.json", NULL, &json_format },
    { "html", "*.html *.htm", NULL, &html_format },
};

struct sample_settings {
    struct sampler_options sampler;
    const struct sample_format *format;
    const char *output;
    bool view;
};

static struct error *option_format(const char *text, void *field)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcasecmp(text, formats[i].name) == 0) {
            *(const struct sample_format **)field = &formats[i];
            return NULL;
        }
    }
    return error_create(EINVAL, "'%s' is not text, folded, callgrind, json or html", text);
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
      "how long to sample (5s); 0 is until Ctrl-C or the target's exit", option_duration,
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
    for (size_t i = 0; !settings->format && settings->output && i < COUNT_OF(formats); i++)
        if (string_matches(path_base_name(settings->output), formats[i].file_names))
            return &formats[i];
    return settings->format ? settings->format : &formats[0];
}

static volatile sig_atomic_t interrupted;

static void note_interruption(__attribute__((unused)) int signal)
{
    interrupted = true;
}

static bool keep_sampling(void *shows_progress, const struct profile *profile)
{
    static int64_t shown_at;

    if (shows_progress && clock_now() - shown_at > SECOND / 4) {
        shown_at = clock_now();
        fprintf(stderr, "\rSampling for %.0f s; Ctrl-C ends it and keeps the samples",
                profile->seconds);
    }
    return !interrupted;
}

static struct error *gather(struct sample_settings *settings, struct profile *profile,
                            struct report *last)
{
    static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
    bool shows_progress = isatty(STDERR_FILENO);
    struct sigaction before[COUNT_OF(endings)];

    /* A second one ends the program. */
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        sigaction(endings[i], NULL, &before[i]);
        if (endings[i] != SIGHUP || before[i].sa_handler != SIG_IGN)
            sigaction(endings[i],
                      &(struct sigaction){ .sa_handler = note_interruption,
                                           .sa_flags = SA_RESTART | SA_RESETHAND },
                      NULL);
    }
    settings->sampler.keep_going = keep_sampling;
    settings->sampler.context = shows_progress ? settings : NULL;

    struct error *error = sampler_run(&settings->sampler, profile, last);
    if (shows_progress)
        fputs("\r\033[K", stderr);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaction(endings[i], &before[i], NULL);
    return error;
}

static struct error *sample_into(struct sample_settings *settings, struct output_file *file)
{
    CLEANUP(profile_deinit) struct profile profile = { 0 };
    CLEANUP(report_deinit) struct report last = { 0 };
    const struct sample_format *format = choose_format(settings);
    const struct render_options plain = { 0 };
    FILE *out = file ? file->stream : stdout;
    bool needs_report = settings->view || format->report_format;
    struct error *error = gather(settings, &profile, needs_report ? &last : NULL);

    if (error) {
        if (file)
            output_file_abandon(file);
        return error;
    }
    profile_sort(&profile);
    samples_annotate(&last, &profile);
    if (format->report_format)
        format->report_format->write(out, &last, 1, &plain);
    if (format->write_profile)
        format->write_profile(out, &profile);
    error = file ? output_file_commit(file) : output_flush(out, "standard output");
    if (error || !settings->view)
        return error;
    return tui_run(&(struct tui_source){ .reports = &last, .count = 1 }, &plain,
                   &(enum verdict){ VERDICT_HEALTHY });
}

static struct error *check(struct sample_settings *settings, struct operands operands)
{
    if (operands.count != 1)
        return error_create(EINVAL, "give one process id: hangtrace sample 4821");
    if (settings->view && !tui_available())
        return error_create(EINVAL, "--view needs a terminal; `-o FILE.json` saves what it shows");
    return parse_process_id(operands.items[0], &settings->sampler.target);
}

static int sample(int argc, char **argv)
{
    struct sample_settings settings = {
        .sampler = { .duration = 5 * SECOND,
                     .interval = SECOND / 50,
                     .inspect = default_inspect_options() },
    };
    struct error *error = check(&settings, command_parse(&sample_command, argc, argv, &settings));
    bool to_file = settings.output && !string_is(settings.output, "-");
    struct output_file file;

    /* A path that cannot be written should not cost the samples. */
    if (!error && to_file)
        error = output_file_open(&file, settings.output);
    if (!error)
        error = sample_into(&settings, to_file ? &file : NULL);
    return error ? fail(error) : EXIT_SUCCESS;
}

const struct command sample_command = {
    .name = "sample",
    .summary = "sample the stacks of a process that spins or crawls",
    .usage = "[OPTION]... TARGET",
    .description =
        "Takes the stacks of all threads again and again, blocked ones too, and says\n"
        "where the time goes, which locks are waited for, and who holds them. Ctrl-C or\n"
        "the target's exit ends it early, and keeps the samples. Exits with 0, or with 2\n"
        "if it could not look.\n",
    .examples = "  hangtrace sample 4821\n"
                "  hangtrace sample --duration 1m --format folded 4821 | flamegraph.pl > wall.svg\n"
                "  hangtrace sample -o callgrind.out.4821 4821\n",
    .options =
        (const struct option_group[]){
            { "Options", sample_rows, 0 },
            { "Inspecting", symbol_option_rows, FIELD(sampler.inspect) },
            { NULL, stop_option_rows, FIELD(sampler.inspect) },
            { 0 },
        },
    .run = sample,
};
