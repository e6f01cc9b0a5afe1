#include "inspector/driver/core.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "unwind/files/files.h"

struct error *inspect_core(const char *path, const struct core_options *core_options,
                           const struct inspect_options *options, struct report *ret)
{
    int descriptor = file_open_argument(path);
    struct capture *capture;
    struct stat status;
    pid_t pid;

    if (descriptor < 0 || stat(path, &status) != 0) {
        int cause = errno;
        close_descriptor(&descriptor);
        return error_create(cause, "cannot open %s: %s", path, strerror(cause));
    }

    struct error *error =
        core_capture_create(elf_file_open(descriptor), path, core_options, &capture, &pid);
    if (error)
        return error;

    struct inspector *inspector = inspector_create_with(options, capture);
    inspector_add_target(inspector, pid);
    error = inspector_inspect(inspector, ret);
    inspector_destroy(inspector);
    if (error)
        return error;
    /* A core does not record its host, and its file's time is the best that we have. */
    ret->core_file = arena_strdup(&ret->arena, path);
    ret->host = NULL;
    report_set_time(ret, status.st_mtime);
    return NULL;
}
