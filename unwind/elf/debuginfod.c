#include "unwind/elf/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"

struct debuginfod {
    void *client; /* null if the library is missing */
    int (*find)(void *client, const char *id, int id_size, char **path_ret);
    void (*end)(void *client);
};

struct debuginfod *debuginfod_create(void)
{
    struct debuginfod *debuginfod = alloc_zeroed(1, sizeof *debuginfod);
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);

    if (!library)
        return debuginfod;

    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    debuginfod->find = dlsym(library, "debuginfod_find_debuginfo");
    debuginfod->end = dlsym(library, "debuginfod_end");
    if (begin && debuginfod->find && debuginfod->end)
        debuginfod->client = begin();
    return debuginfod;
}

void debuginfod_destroy(struct debuginfod *debuginfod)
{
    if (debuginfod && debuginfod->client)
        debuginfod->end(debuginfod->client);
    free(debuginfod);
}

int debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id,
                     const char **problem_ret)
{
    if (!debuginfod->client) {
        *problem_ret = "libdebuginfod.so.1 is not installed";
        return -1;
    }

    /* A size of 0 says that the id is in hex. */
    int result = debuginfod->find(debuginfod->client, id->hex, 0, NULL);
    if (result >= 0)
        return result;
    *problem_ret = result == -ENOSYS   ? "DEBUGINFOD_URLS is not set"
                   : result == -ENOENT ? "no server has it"
                                       : strerror(-result);
    return -1;
}
