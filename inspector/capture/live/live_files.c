#include "inspector/capture/live/live_files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "inspector/capture/live/live.h"
#include "inspector/capture/live/unwind_tables.h"
#include "unwind/files/files.h"

struct live_files {
    struct target_files files;
    struct live_process *process; /* that gets the notes; may be null */
    pid_t tid;
    struct unwind_tables tables;
};

/* Opens the file, and has the report say so if a limit of ours keeps `name` from being read. */
static int open_or_note(const struct live_files *live, const char *name,
                        struct file_request request)
{
    enum { MOST_NOTES = 16 }; /* a dead mount may hold hundreds of the process's libraries */
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    int descriptor = file_open(&request), cause = errno;

    if (descriptor < 0 && (cause == ETIMEDOUT || cause == EFBIG) && live->process &&
        live->process->snapshot.notes.count < MOST_NOTES)
        process_snapshot_note(
            &live->process->snapshot,
            arena_printf(&scratch, "%s was not read, so names, lines or frames may be missing: %s",
                         name,
                         cause == EFBIG ? "it is not on a local file system, and too large to copy"
                                        : "its file system does not answer"));
    errno = cause;
    return descriptor;
}

static int open_in_root(const struct live_files *live, struct file_request request)
{
    char root[32];

    snprintf(root, sizeof root, "/proc/%d/root", live->tid);
    request.root = root;
    return open_or_note(live, request.path, request);
}

static int open_path(void *context, const char *path)
{
    return open_in_root(context, (struct file_request){ .path = path });
}

static bool worth_another_try(int descriptor)
{
    return descriptor < 0 && errno != ETIMEDOUT && errno != EFBIG && errno != EREMOTE;
}

static int open_mapped(void *context, const struct mapping *mapping)
{
    const struct live_files *live = context;
    char link[96];
    /* Shared data may be huge, and a copy of it would soon be out of date. */
    bool local_only = mapping->shared && !mapping->executable;
    /* The device is not compared: on overlayfs and btrfs, the maps and stat give different ones. */
    struct file_request by_link = { .path = link, .is_proc_link = true, .local_only = local_only },
                        by_path = { .path = mapping->path,
                                    .local_only = local_only,
                                    .inode = mapping->inode };

    /* This needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, live->tid,
             mapping->start, mapping->end);
    int descriptor = open_or_note(live, mapping->path, by_link);
    if (worth_another_try(descriptor) && !mapping->deleted)
        descriptor = open_in_root(live, by_path);
    /* The maps of a process in a chroot show paths from our root. */
    if (worth_another_try(descriptor) && !mapping->deleted)
        descriptor = open_or_note(live, mapping->path, by_path);
    if (!worth_another_try(descriptor))
        return descriptor;
    snprintf(link, sizeof link, "/proc/%d/exe", live->tid);
    by_link.inode = mapping->inode;
    return file_open(&by_link);
}

/* libunwind opens the file itself, with no deadline, so it is given only local ones. */
static bool find_unwind_table(void *context, const struct mapping *code,
                              const struct table_request *request)
{
    struct live_files *live = context;
    struct file_request file = { .path = code->path, .local_only = true, .inode = code->inode };
    CLEANUP(close_descriptor) int descriptor = code->deleted ? -1 : open_in_root(live, file);

    return descriptor >= 0 && unwind_tables_find(&live->tables, live->tid, code, request);
}

struct target_files *live_files_create(pid_t tid)
{
    struct live_files *live = alloc_zeroed(1, sizeof *live);

    live->files = (struct target_files){ open_mapped, open_path, live, find_unwind_table };
    live->tid = tid;
    return &live->files;
}

void live_files_note_in(struct target_files *files, struct live_process *process)
{
    ((struct live_files *)files->context)->process = process;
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
