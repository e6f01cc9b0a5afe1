#include "ui/commands/report_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "ui/formats/format.h"

static struct error *unreadable(const char *name, int code)
{
    return error_create(code, "cannot read %s: %s", name, strerror(code));
}

static struct error *oversized(const char *name)
{
    return error_create(EFBIG,
                        "%s is over %d MiB, the limit for one file of reports; "
                        "save fewer processes in each",
                        name, LARGEST_REPORT_FILE >> 20);
}

static struct error *load_json(struct report_set *set, int file, const char *name)
{
    CLEANUP(free_pointer) char *text = NULL;
    struct stat status;
    size_t size = 0;

    if (fstat(file, &status) == 0 && status.st_size > LARGEST_REPORT_FILE)
        return oversized(name);
    for (size_t capacity = 0; size <= LARGEST_REPORT_FILE;) {
        if (size == capacity) {
            capacity = 2 * capacity + BUFSIZ;
            text = allocated(realloc(text, capacity));
        }

        ssize_t count = read(file, text + size, capacity - size);
        if (count < 0)
            return unreadable(name, errno);
        if (count == 0)
            return json_read_reports(set, name, text, size);
        size += count;
    }
    return oversized(name);
}

static struct error *load_core(struct report_files *files, const char *path)
{
    struct report report = { 0 };
    struct error *error = inspect_core(path, &files->core, &files->inspect, &report);

    if (error)
        report_deinit(&report);
    else
        list_add(&files->set.arena, &files->set.reports, report);
    return error;
}

static struct error *load_file(struct report_files *files, const char *path)
{
    if (is_elf_file(path))
        return load_core(files, path);

    CLEANUP(close_descriptor) int file = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    return file < 0 ? unreadable(path, errno) : load_json(&files->set, file, path);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* Hidden files are skipped: copies from macOS come with a "._" twin of each. */
static struct error *load_entry(struct report_files *files, FTS *walk, FTSENT *entry)
{
    struct stat status;

    if (entry->fts_level && entry->fts_name[0] == '.') {
        fts_set(walk, entry, FTS_SKIP);
        return NULL;
    }
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
        return unreadable(entry->fts_path, entry->fts_errno);
    if (format_for_path(entry->fts_name) != &json_format)
        return NULL;
    if (stat(entry->fts_path, &status) != 0)
        return unreadable(entry->fts_path, errno);
    return S_ISREG(status.st_mode) ? load_file(files, entry->fts_path) : NULL;
}

static struct error *load_folder(struct report_files *files, const char *path)
{
    struct arena *arena = &files->set.arena;
    size_t reports_before = files->set.reports.count;
    size_t failures_before = files->left_out.count;
    FTS *walk = fts_open((char *[]){ (char *)path, NULL },
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);

    if (!walk)
        return unreadable(path, errno);
    for (FTSENT *entry; (entry = fts_read(walk));) {
        CLEANUP(error_cleanup) struct error *error = load_entry(files, walk, entry);
        if (error)
            list_add(arena, &files->left_out, arena_strdup(arena, error->message));
    }
    fts_close(walk);

    if (files->set.reports.count > reports_before)
        return NULL;
    if (files->left_out.count > failures_before)
        return error_create(EINVAL, "%s", files->left_out.items[failures_before]);
    return error_create(ENOENT, "there is no .json report in %s", path);
}

struct error *report_files_load(struct report_files *files, const char *path)
{
    struct stat status;

    if (string_is(path, "-"))
        return load_json(&files->set, STDIN_FILENO, "standard input");
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return load_folder(files, path);
    return load_file(files, path);
}
