#include "ui/commands/inspect_settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

static struct error *choose_policy(enum stop_policy *policy, enum stop_policy chosen)
{
    if (*policy != STOP_HARMLESS && *policy != chosen)
        return error_create(EINVAL, "give only one of --no-stop and --stop-all");
    *policy = chosen;
    return NULL;
}

static struct error *stop_none(__attribute__((unused)) const char *text, void *field)
{
    return choose_policy(field, STOP_NONE);
}

static struct error *stop_all(__attribute__((unused)) const char *text, void *field)
{
    return choose_policy(field, STOP_ALL);
}

#define FIELD(name) offsetof(struct inspect_options, name)

const struct option_row symbol_option_rows[] = {
    { "args", 0, NULL, "show argument values for every thread, not only those of a finding",
      option_flag, FIELD(all_arguments) },
    { "debug-dir", 0, "DIRS",
      "look for debug files in these colon-separated folders, not in the default places "
      "(also HANGTRACE_DEBUG_DIR)",
      option_text, FIELD(debug_directories) },
    { "debuginfod", 0, NULL, "fetch missing debug files from the servers in DEBUGINFOD_URLS",
      option_flag, FIELD(debuginfod) },
    { 0 },
};

const struct option_row stop_option_rows[] = {
    { "no-stop", 0, NULL, "never stop a thread or call ptrace; running threads then need perf",
      stop_none, FIELD(stop) },
    { "stop-all", 0, NULL, "also stop threads whose system call a stop may cut short", stop_all,
      FIELD(stop) },
    { 0 },
};

struct inspect_options default_inspect_options(void)
{
    const char *directories = getenv("HANGTRACE_DEBUG_DIR");

    return (struct inspect_options){
        .watch = SECOND,
        .debug_directories = directories && directories[0] ? directories : NULL,
    };
}
