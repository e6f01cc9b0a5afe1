#include "inspector/capture/proc/memory_lock.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/attributes.h"
#include "base/clock.h"

static void *read_some_memory(void *tid)
{
    char text[64];

    /* Not procfs_read, which would end the program if this blocked. */
    snprintf(text, sizeof text, "/proc/%d/cmdline", (pid_t)(intptr_t)tid);
    CLEANUP(close_descriptor) int file = open(text, O_RDONLY | O_CLOEXEC);
    return file >= 0 && read(file, text, sizeof text) > 0 ? tid : NULL;
}

/* Reading `cmdline` takes the address space's lock, and only a fatal signal ends that wait. */
bool memory_answers(pid_t tid)
{
    pthread_t reader;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the reader may outlive this frame */
    if (!start_thread(&reader, read_some_memory, (void *)(intptr_t)tid) ||
        join_within(reader, 2 * SECOND))
        return true;
    pthread_detach(reader);
    return false;
}
