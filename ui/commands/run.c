/* `hangtrace run` */
#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/strings.h"
#include "ui/ci/ci.h"
#include "ui/cli/command.h"
#include "ui/cli/duration.h"
#include "ui/cli/signal_name.h"
#include "ui/commands/inspect_settings.h"

enum { UNSET = -1 };

struct run_settings {
    struct watchdog_options watchdog;
    struct ci ci;
    bool no_early;
};

static struct error *option_signal(const char *text, void *field)
{
    return parse_signal(text, field);
}

#define FIELD(name) offsetof(struct run_settings, name)

static const struct option_row limit_rows[] = {
    { "timeout", 0, "DURATION", "the time limit, as an option; 0 is none", option_duration,
      FIELD(watchdog.timeout) },
    { "signal", 's', "SIGNAL", "what to send first when ending processes (TERM)", option_signal,
      FIELD(watchdog.signal) },
    { "kill-after", 'k', "DURATION", "send KILL to what is left this much later (5s); 0 is never",
      option_duration, FIELD(watchdog.kill_after) },
    { "preserve-status", 'p', NULL, "exit with the command's status even after a hang", option_flag,
      FIELD(watchdog.preserve_status) },
    { "foreground", 'f', NULL,
      "keep the command in our process group, and end only it at the limit, not its children",
      option_flag, FIELD(watchdog.foreground) },
    { "verbose", 'v', NULL, "say which signals are sent", option_flag, FIELD(watchdog.verbose) },
    { 0 },
};

static const struct option_row hang_rows[] = {
    { "confirm", 0, "DURATION",
      "how long a deadlock or an abandoned lock must stand (3s); if a holder is inferred, ten "
      "times that, with nothing else at work in its processes",
      option_duration, FIELD(watchdog.confirm) },
    { "no-early", 0, NULL, "leave deadlocks and abandoned locks to the time limit", option_flag,
      FIELD(no_early) },
    { "stall", 0, "DURATION", "end a lock's waiters and holder when none has moved for this long",
      option_duration, FIELD(watchdog.stall) },
    { "spin", 0, "DURATION",
      "end a thread that spins for this long; busy threads are sampled now and then to tell",
      option_duration, FIELD(watchdog.spin) },
    { "idle", 0, "DURATION", "end the command when nothing in it has run for this long",
      option_duration, FIELD(watchdog.idle) },
    { 0 },
};

static const struct option_row output_rows[] = {
    { "report-dir", 0, "DIR", "also save each report there, as text, JSON and HTML", option_text,
      FIELD(ci.report_directory) },
    { "junit", 0, "FILE", "write the result as JUnit XML, on success too", option_text,
      FIELD(ci.junit_path) },
    { "report-budget", 0, "DURATION",
      "how long a report may hold the signal back (8s); 0 is no limit", option_duration,
      FIELD(watchdog.report_budget) },
    { 0 },
};

/* Whether execvp() would find a file of that name. */
static bool is_program(const char *name)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const char *path = getenv("PATH");

    if (string_contains(name, "/"))
        return access(name, X_OK) == 0;
    for (char *rest = arena_strdup(&arena, path ? path : "/bin:/usr/bin"), *folder;
         (folder = strsep(&rest, ":"));)
        if (access(arena_printf(&arena, "%s/%s", *folder ? folder : ".", name), F_OK) == 0)
            return true;
    return false;
}

/* The limit may be left out, so a word that is no duration is usually the command. */
static bool is_meant_as_limit(char *const *words)
{
    if (string_is(words[-1], "--"))
        return false;
    /* An empty word is most likely a limit from a variable that is not set. */
    if (!words[0][0] || isdigit((unsigned char)words[0][0]))
        return true;
    return words[1] && !string_contains(words[0], "/") && !is_program(words[0]) &&
           is_program(words[1]);
}

/* Takes the DURATION of timeout(1)'s form, after which options may go on. */
static struct operands take_time_limit(struct run_settings *settings, struct operands operands)
{
    const char *word = operands.items[0];

    if (!word || settings->watchdog.timeout != UNSET)
        return operands;

    CLEANUP(error_cleanup) struct error *error = parse_duration(word, &settings->watchdog.timeout);
    if (!error)
        return command_parse(&run_command, (int)operands.count, operands.items, settings);
    if (is_meant_as_limit(operands.items)) {
        complain("%s; if it is the command, %s", error->message,
                 isdigit((unsigned char)word[0]) ? "put -- before it" : "it is not in PATH");
        exit(STATUS_OWN_FAILURE);
    }
    return operands;
}

static struct error *settle(struct run_settings *settings, char **command)
{
    struct watchdog_options *watchdog = &settings->watchdog;
    const char *no_color = getenv("NO_COLOR");

    if (!command[0])
        return error_create(EINVAL, "there is no command to run: hangtrace run 10m make test");
    if (!watchdog->confirm)
        return error_create(EINVAL, "--confirm must be above 0; --no-early turns early ends off");
    watchdog->command = command;
    watchdog->early = !settings->no_early;
    watchdog->kill_after_given = watchdog->kill_after != UNSET;
    if (!watchdog->kill_after_given)
        watchdog->kill_after = 5 * SECOND;
    if (watchdog->timeout == UNSET)
        watchdog->timeout = 0;
    watchdog->report = ci_report;
    watchdog->finish = settings->ci.junit_path ? ci_finish : NULL;
    watchdog->context = &settings->ci;
    settings->ci.watchdog = watchdog;
    settings->ci.color = isatty(STDERR_FILENO) && !(no_color && *no_color);
    return NULL;
}

static int run(int argc, char **argv)
{
    struct run_settings settings = {
        .watchdog = { .timeout = UNSET,
                      .kill_after = UNSET,
                      .signal = SIGTERM,
                      .confirm = 3 * SECOND,
                      .report_budget = 8 * SECOND,
                      .inspect = default_inspect_options() },
    };
    struct operands operands = command_parse(&run_command, argc, argv, &settings);
    struct error *error = settle(&settings, take_time_limit(&settings, operands).items);

    if (error) {
        fail(error);
        return STATUS_OWN_FAILURE;
    }
    ci_prepare(&settings.ci);

    struct run_outcome outcome = watchdog_run(&settings.watchdog);
    watchdog_exit(&outcome);
}

const struct command run_command = {
    .name = "run",
    .summary = "run a command like timeout(1), and end it with a report when it hangs",
    .usage = "[OPTION]... [DURATION] [--] COMMAND [ARGUMENT]...",
    .description =
        "Runs COMMAND and watches all of its processes. A deadlock or an abandoned lock\n"
        "is reported on stderr within seconds, and only its processes are ended. At the\n"
        "time limit, or on TERM, all are reported and ended.\n"
        "\n"
        "Exits with the command's status, or 124 after a hang or at the time limit, 125\n"
        "if hangtrace fails, 126 if COMMAND cannot be run, 127 if it is not found, and\n"
        "137 if --kill-after had to kill it.\n",
    .examples = "  hangtrace run 10m make test\n"
                "  hangtrace run --stall 2m --report-dir hangs --junit hang.xml -- ctest\n"
                "  mpirun -n 64 hangtrace run --report-dir hangs 1h ./solver\n",
    .options =
        (const struct option_group[]){
            { "As in timeout(1)", limit_rows, 0 },
            { "Ending early", hang_rows, 0 },
            { "Reports", output_rows, 0 },
            { NULL, symbol_option_rows, FIELD(watchdog.inspect) },
            { NULL, stop_option_rows, FIELD(watchdog.inspect) },
            { 0 },
        },
    .options_first = true,
    .error_status = STATUS_OWN_FAILURE,
    .run = run,
};
