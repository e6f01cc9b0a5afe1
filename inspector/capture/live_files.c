#include "inspector/capture/live_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "inspector/capture/unwind_tables.h"
#include "unwind/files.h"

struct live_files {
    struct target_files files;
    pid_t tid;
    struct unwind_tables tables;
};

static int open_path(void *context, const char *path)
{
    const struct live_files *live = context;
    char root[32];

    snprintf(root, sizeof root, "/proc/%d/root", live->tid);
    return file_open_under(root, path);
}

/* The device is not compared: on overlayfs and btrfs, the maps and stat give different ones. */
static int if_mapped(int descriptor, const struct mapping *mapping)
{
    struct stat status;

    if (descriptor < 0 || (fstat(descriptor, &status) == 0 && status.st_ino == mapping->inode))
        return descriptor;
    close(descriptor);
    return -1;
}

static int open_mapped(void *context, const struct mapping *mapping)
{
    const struct live_files *live = context;
    char path[96];

    /* This needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, live->tid,
             mapping->start, mapping->end);
    int descriptor = file_open_regular(path);
    if (descriptor < 0 && !mapping->deleted)
        descriptor = if_mapped(open_path(context, mapping->path), mapping);
    /* The maps of a process in a chroot show paths from our root. */
    if (descriptor < 0 && !mapping->deleted)
        descriptor = if_mapped(file_open_regular(mapping->path), mapping);
    if (descriptor >= 0)
        return descriptor;
    snprintf(path, sizeof path, "/proc/%d/exe", live->tid);
    return if_mapped(file_open_regular(path), mapping);
}

static bool find_unwind_table(void *context, const struct mapping *code,
                              const struct table_request *request)
{
    struct live_files *live = context;
    char path[PATH_MAX + 32];
    struct stat status;

    snprintf(path, sizeof path, "/proc/%d/root%s", live->tid, code->path);
    return !code->deleted && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_ino == code->inode &&
           unwind_tables_find(&live->tables, live->tid, code, request);
}

struct target_files *live_files_create(pid_t tid)
{
    struct live_files *live = alloc_zeroed(1, sizeof *live);

    live->files = (struct target_files){ open_mapped, open_path, live, find_unwind_table };
    live->tid = tid;
    return &live->files;
}

void live_files_set_thread(struct target_files *files, pid_t tid)
{
    ((struct live_files *)files->context)->tid = tid;
}

void live_files_destroy(struct target_files *files)
{
    struct live_files *live = files ? files->context : NULL;

    if (live)
        unwind_tables_deinit(&live->tables);
    free(live);
}
