#include "inspector/capture/proc/sleep_state.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "inspector/capture/proc/procfs.h"

/* The daemon's own wait for requests, in fuse_dev_do_read, is none of these. */
bool sleeps_for_fuse(const char *function)
{
    return string_matches(function,
                          "request_wait_answer* *fuse_request_send* *fuse_simple_request* "
                          "fuse_chan_send* fuse_get_req* fuse_lock_inode*");
}

/* Not procfs_read, since a container's cgroup has a longer path than that allows. */
static bool file_has(const char *path, const char *part)
{
    char text[128] = "";
    CLEANUP(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC);

    return file >= 0 && read(file, text, sizeof text - 1) > 0 && string_contains(text, part);
}

/* Since Linux 6.1, version 1 freezes a sleeper where it is, so that its wchan shows nothing. */
bool cgroup_is_frozen(pid_t pid)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    char *rest = procfs_read_all(&arena, NULL, "/proc/%d/cgroup", pid);
    const char *unified = rest && string_starts_with(rest, "0::") ? "" : "/unified";

    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controller = strsep(&line, ":");
        if (!line || string_is(line, "/") || string_starts_with(line, "/.."))
            continue;
        if (string_is(controller, "freezer") &&
            file_has(arena_printf(&arena, "/sys/fs/cgroup/freezer%s/freezer.state", line),
                     "FROZEN"))
            return true;
        if (!*controller &&
            file_has(arena_printf(&arena, "/sys/fs/cgroup%s%s/cgroup.events", unified, line),
                     "frozen 1"))
            return true;
    }
    return false;
}
