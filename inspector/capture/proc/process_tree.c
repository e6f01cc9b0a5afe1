#include "inspector/capture/proc/process_tree.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/strings.h"
#include "inspector/capture/proc/procfs.h"

bool process_tree_is_visible(void)
{
    char self[16] = "";

    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

uint64_t process_birth(pid_t pid)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    CLEANUP(close_descriptor) int tasks = procfs_open_tasks(pid);
    struct pid_list threads = { 0 };
    struct task_stat stat;

    if (!procfs_read_stat(tasks, pid, &stat))
        return 0;
    /* A main thread that has exited is a zombie, even while the others run. */
    if (stat.state == 'Z' &&
        (!procfs_list(&arena, &threads, "/proc/%d/task", pid) || threads.count <= 1))
        return 0;
    return stat.start_time + 1;
}

bool process_keeps_time_limit(pid_t pid)
{
    CLEANUP(close_descriptor) int tasks = procfs_open_tasks(pid);
    struct task_stat stat;
    char own_name[16] = "";

    prctl(PR_GET_NAME, own_name);
    return procfs_read_stat(tasks, pid, &stat) &&
           (string_matches(stat.name, "timeout hangtrace") || string_is(stat.name, own_name));
}

void process_tree_list(struct arena *arena, pid_t root, const struct pid_list *spared,
                       struct pid_list *ret)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct pid_list queue = { 0 };
    struct map seen = { 0 }; /* one that changes parents meanwhile is listed twice */

    list_each(pid, spared)
        map_put(&scratch, &seen, *pid, pid);
    procfs_children(&scratch, root, &queue);
    for (size_t i = 0; i < queue.count; i++) {
        pid_t pid = queue.items[i];
        if (map_get(&seen, pid))
            continue;
        map_put(&scratch, &seen, pid, &queue);
        if (process_birth(pid))
            list_add(arena, ret, pid);
        procfs_children(&scratch, pid, &queue);
    }
}
