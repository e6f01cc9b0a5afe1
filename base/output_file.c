#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/strings.h"

enum { MOST_LINKS = 40 };

static struct error *write_error(const char *name)
{
    int code = errno ? errno : EIO;

    return error_create(code, "cannot write %s: %s", name, strerror(code));
}

static char *beside(struct arena *arena, const char *path, const char *name)
{
    return arena_printf(arena, "%.*s%s", (int)(path_base_name(path) - path), path, name);
}

/* The path after its symbolic links, which need not exist. Null if it is an open descriptor's. */
static const char *follow_links(struct arena *arena, const char *path)
{
    for (int i = 0; i < MOST_LINKS; i++) {
        char target[PATH_MAX];
        struct statfs system;
        ssize_t length = readlink(path, target, sizeof target - 1);

        if (length < 0)
            return path;
        if (statfs(beside(arena, path, "."), &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
            return NULL;
        target[length] = '\0';
        path = target[0] == '/' ? arena_strdup(arena, target) : beside(arena, path, target);
    }
    return NULL;
}

/* The new file gets the mode and, where we may give it, the owner of the `old` one. */
static void open_temporary(struct output_file *file, const struct stat *old)
{
    int descriptor = mkostemp(file->temporary, O_CLOEXEC);
    mode_t mask = umask(0);

    umask(mask);
    if (descriptor < 0)
        return;
    if (old && fchown(descriptor, old->st_uid, old->st_gid) != 0)
        errno = 0;
    fchmod(descriptor, old ? old->st_mode & 0777 : 0666 & ~mask);
    file->stream = allocated(fdopen(descriptor, "w"));
}

static void forget_names(struct output_file *file)
{
    free(file->destination);
    free(file->temporary);
    *file = (struct output_file){ 0 };
}

struct error *output_file_open(struct output_file *file, const char *path)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct stat old;
    bool exists = stat(path, &old) == 0;

    /* We follow links by hand, so we must not go where the kernel refuses to. */
    if (!exists && errno != ENOENT)
        return write_error(path);

    const char *destination = exists && !S_ISREG(old.st_mode) ? NULL : follow_links(&arena, path);
    *file = (struct output_file){ .path = path };
    if (!destination) {
        /* Appending keeps what `>> log` already holds when the path is /dev/stdout. */
        file->stream = fopen(path, "ae");
    } else if (!exists || faccessat(AT_FDCWD, destination, W_OK, AT_EACCESS) == 0) {
        file->destination = allocated(strdup(destination));
        file->temporary = allocated(strdup(beside(&arena, destination, ".hangtrace-XXXXXX")));
        open_temporary(file, exists ? &old : NULL);
    }
    if (file->stream)
        return NULL;

    struct error *error = write_error(path);
    forget_names(file);
    return error;
}

struct error *output_flush(FILE *stream, const char *name)
{
    return fflush(stream) != 0 || ferror(stream) ? write_error(name) : NULL;
}

struct error *output_file_commit(struct output_file *file)
{
    struct error *error = output_flush(file->stream, file->path);

    if (fclose(file->stream) != 0 && !error)
        error = write_error(file->path);
    if (file->temporary && !error && rename(file->temporary, file->destination) != 0)
        error = write_error(file->path);
    if (file->temporary && error)
        unlink(file->temporary);
    forget_names(file);
    return error;
}

void output_file_abandon(struct output_file *file)
{
    fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    forget_names(file);
}
