#include "ui/commands/report_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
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
    return file < 0 ? unreadable(path, errno) : json_read_file(&files->set, path, file);
}

/* Copies from macOS come with a hidden "._" twin of each file. */
static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static struct error *load_entries(struct report_files *files, const char *folder);

/* A link is followed to a file but not to a folder, so the walk cannot loop. */
static struct error *load_entry(struct report_files *files, const char *path)
{
    struct stat status;

    if (lstat(path, &status) != 0)
        return unreadable(path, errno);
    if (S_ISDIR(status.st_mode))
        return load_entries(files, path);
    if (format_for_path(path) != &json_format)
        return NULL;
    if (stat(path, &status) != 0)
        return unreadable(path, errno);
    return S_ISREG(status.st_mode) ? load_file(files, path) : NULL;
}

/* Fails only if the folder cannot be listed; an entry that fails is left out. */
static struct error *load_entries(struct report_files *files, const char *folder)
{
    struct arena *arena = &files->set.arena;
    const char *slash = string_ends_with(folder, "/") ? "" : "/";
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);

    if (count < 0)
        return unreadable(folder, errno);
    for (int i = 0; i < count; i++) {
        CLEANUP(error_cleanup)
        struct error *error =
            load_entry(files, arena_printf(arena, "%s%s%s", folder, slash, entries[i]->d_name));
        if (error)
            list_add(arena, &files->left_out, arena_strdup(arena, error->message));
        free(entries[i]);
    }
    free(entries);
    return NULL;
}

static struct error *load_folder(struct report_files *files, const char *path)
{
    size_t reports_before = files->set.reports.count;
    size_t failures_before = files->left_out.count;
    struct error *error = load_entries(files, path);

    if (error)
        return error;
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
        return json_read_file(&files->set, "standard input", STDIN_FILENO);
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return load_folder(files, path);
    return load_file(files, path);
}
