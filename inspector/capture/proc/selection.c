#include "inspector/capture/proc/selection.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <regex.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/strings.h"
#include "inspector/capture/proc/memory_lock.h"
#include "inspector/capture/proc/procfs.h"

static int open_proc(void)
{
    return open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* `pid` and its ancestors, as a set. */
static struct map read_lineage(struct arena *arena, pid_t pid)
{
    CLEANUP(close_descriptor) int proc = open_proc();
    struct map lineage = { 0 };
    struct task_stat stat;

    /* Ids that are reused while we read could form a loop. */
    while (pid > 0 && !map_get(&lineage, pid)) {
        map_put(arena, &lineage, pid, "");
        pid = procfs_read_stat(proc, pid, &stat) ? stat.parent : 0;
    }
    return lineage;
}

bool process_descends_from(pid_t pid, pid_t ancestor)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct map lineage = read_lineage(&arena, pid);

    return map_get(&lineage, ancestor);
}

/* Moves `path` past `folder` if that is how it starts, taking any run of slashes as one. */
static bool skip_folder(const char **path, const char *folder)
{
    const char *at = *path;

    for (size_t length; (length = strcspn(folder += strspn(folder, "/"), "/")); folder += length) {
        at += strspn(at, "/");
        if (strcspn(at, "/") != length || strncmp(at, folder, length) != 0)
            return false;
        at += length;
    }
    *path = at;
    return true;
}

/* `line` is "ID:CONTROLLERS:PATH". Version 1 mounts each hierarchy under its controllers' name. */
static bool membership_is_within(char *line, const char *cgroup)
{
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    const char *path = line;

    if (!path)
        return false;
    if (skip_folder(&cgroup, "/sys/fs/cgroup")) {
        if (string_starts_with(controllers, "name="))
            controllers += strlen("name=");
        bool skipped = skip_folder(&cgroup, controllers[0] ? controllers : "unified");
        for (const char *one; !skipped && (one = strsep(&controllers, ",")) && one[0];)
            skipped = skip_folder(&cgroup, one);
    }
    return skip_folder(&path, cgroup);
}

bool cgroup_contains(const char *cgroup, const char *memberships)
{
    CLEANUP(free_pointer) char *copy = allocated(strdup(memberships));

    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        if (membership_is_within(line, cgroup))
            return true;
    return false;
}

/* argv[0] counts too: the kernel cuts a name at 15 bytes, and a thread may rename itself. */
static bool name_fits(int proc, pid_t pid, const char *name, const regex_t *pattern)
{
    char command[PATH_MAX];

    return regexec(pattern, name, 0, NULL, 0) == 0 ||
           (memory_answers(pid) && procfs_read(proc, command, sizeof command, "%d/cmdline", pid) &&
            regexec(pattern, path_base_name(command), 0, NULL, 0) == 0);
}

static bool is_in_cgroup(pid_t pid, const char *cgroup)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const char *memberships = procfs_read_all(&arena, NULL, "/proc/%d/cgroup", pid);

    return memberships && cgroup_contains(cgroup, memberships);
}

/* A process whose main thread has exited looks like a zombie while the others go on. */
static bool is_zombie(struct arena *arena, pid_t pid, const struct task_stat *stat)
{
    struct pid_list threads = { 0 };

    return stat->state == 'Z' &&
           (!procfs_list(arena, &threads, "/proc/%d/task", pid) || threads.count <= 1);
}

static void scan(struct arena *arena, const regex_t *name, const char *cgroup, struct pid_list *ret)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    CLEANUP(close_descriptor) int proc = open_proc();
    struct map ours = read_lineage(&scratch, getpid());
    struct pid_list everyone = { 0 };
    struct task_stat stat;

    procfs_list(&scratch, &everyone, "/proc");
    list_each(pid, &everyone) {
        if (map_get(&ours, *pid) || !procfs_read_stat(proc, *pid, &stat) || stat.kernel_thread ||
            is_zombie(&scratch, *pid, &stat))
            continue;
        if ((!cgroup || is_in_cgroup(*pid, cgroup)) &&
            (!name || name_fits(proc, *pid, stat.name, name)))
            list_add(arena, ret, *pid);
    }
}

static struct error *nothing_fits(const struct process_selection *selection)
{
    if (selection->name && selection->cgroup)
        return error_create(ESRCH, "no process in cgroup %s has a name that matches '%s'",
                            selection->cgroup, selection->name);
    if (selection->name)
        return error_create(ESRCH, "no process has a name that matches '%s'", selection->name);
    if (selection->cgroup)
        return error_create(ESRCH, "no process is in cgroup %s; /proc/PID/cgroup shows the paths",
                            selection->cgroup);
    return error_create(ESRCH, "there is no process but hangtrace and its ancestors");
}

struct error *select_processes(struct arena *arena, const struct process_selection *selection,
                               struct pid_list *ret)
{
    size_t before = ret->count;
    regex_t name;
    int problem = regcomp(&name, selection->name ? selection->name : ".", REG_EXTENDED | REG_NOSUB);

    if (problem) {
        char reason[128];
        regerror(problem, &name, reason, sizeof reason);
        return error_create(EINVAL, "'%s' is not a regular expression: %s", selection->name,
                            reason);
    }
    scan(arena, selection->name ? &name : NULL, selection->cgroup, ret);
    regfree(&name);
    return ret->count > before ? NULL : nothing_fits(selection);
}
