#include "ui/commands/targets.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define FIELD(name) offsetof(struct target_settings, name)

const struct option_row target_option_rows[] = {
    { "tree", 0, NULL, "add each target's descendants", option_flag, FIELD(tree) },
    { "name", 0, "REGEX", "add the processes whose name matches", option_pattern,
      FIELD(selection.name) },
    { "cgroup", 0, "PATH",
      "add the processes in and below a cgroup; with --name, those that fit both", option_text,
      FIELD(selection.cgroup) },
    { "all", 0, NULL, "add every user process but hangtrace and its ancestors", option_flag,
      FIELD(all) },
    { 0 },
};

/* One operand may hold several ids, as "$(pgrep -d, db)" and "$(pidof db)" do. */
static struct error *add_operand(const char *operand, struct arena *arena, struct pid_list *ret)
{
    for (char *rest = arena_strdup(arena, operand), *word; (word = strsep(&rest, ", \t\r\n"));) {
        if (!word[0])
            continue;

        char *end;
        long id = strtol(word, &end, 10);
        if (*end || id < 1 || id > INT_MAX)
            return error_create(EINVAL,
                                "'%s' is not a process id; --name selects by name, "
                                "and 'hangtrace view' opens files",
                                word);
        list_add(arena, ret, (pid_t)id);
    }
    return NULL;
}

struct error *find_targets(const struct target_settings *settings, struct operands operands,
                           struct arena *arena, struct pid_list *ret)
{
    for (size_t i = 0; i < operands.count; i++) {
        struct error *error = add_operand(operands.items[i], arena, ret);
        if (error)
            return error;
    }
    if (settings->all || settings->selection.name || settings->selection.cgroup)
        return select_processes(arena, &settings->selection, ret);
    if (!ret->count)
        return error_create(EINVAL, "no target; give a process id, --name, --cgroup or --all");
    return NULL;
}
