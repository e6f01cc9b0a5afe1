/* A thread in state D or in a FUSE request: it waits for the kernel, and no signal will end that.
 */
#include <fcntl.h>
#include <limits.h>

#include "inspector/waits/call_class.h"
#include "inspector/waits/families.h"

/* False if the call names no file, or its path cannot be read. */
static bool read_file_argument(struct thread *thread, char path[PATH_MAX],
                               struct file_argument *ret)
{
    const struct system_call *call = &thread->snapshot->call;
    bool has_folder = call->kind == CALL_OPENAT || call->kind == CALL_PATH_AT;
    enum call_class class = classify_call(call->kind);

    *ret = (struct file_argument){ (int)call->args[0], NULL };
    if (class == CLASS_INPUT || class == CLASS_OUTPUT || (has_folder && !call->args[1]))
        return true;
    if (!has_folder && call->kind != CALL_OPEN && call->kind != CALL_PATH)
        return false;
    *ret = (struct file_argument){ has_folder ? ret->descriptor : AT_FDCWD, path };
    return memory_read_string(&thread->process->memory, call->args[has_folder], path, PATH_MAX);
}

/* "mkdir of /mnt/a" */
static const char *describe_call(const struct resource *resource, const struct thread *thread)
{
    const struct system_call *call = &thread->snapshot->call;

    if (call->kind == CALL_NONE)
        return !thread_is_alive(thread) ? "its exit"
               : thread->stack->count   ? "a page fault"
                                        : "its request";
    if (!call->name)
        return resource_printf(resource, "system call %d", call->number);
    return resource->name ? resource_printf(resource, "%s of %s", call->name, resource->name)
                          : call->name;
}

static const char *describe(const struct resource *resource, const char *call)
{
    const struct kernel_wait *wait = resource->kernel;
    const char *mount = wait->mount_point ? wait->mount_point : "an unknown mount";

    switch (wait->cause) {
    case KERNEL_FUSE_REQUEST:
        return resource_printf(resource, "the FUSE daemon of %s to answer %s", mount, call);
    case KERNEL_FROZEN_FILE_SYSTEM:
        return resource_printf(resource, "the frozen file system at %s, in %s", mount, call);
    case KERNEL_DIRECTORY_LOCK:
        return resource_printf(resource, "the kernel's lock on a directory, in %s", call);
    default:
        return resource_printf(resource, "the kernel to finish %s", call);
    }
}

static const char *describe_place(const struct resource *resource)
{
    const struct kernel_wait *wait = resource->kernel;
    const char *function =
        wait->function ? resource_printf(resource, "asleep in %s", wait->function) : NULL;

    if (!wait->mount_point)
        return function;
    return resource_printf(resource, "%s %s mounted at %s%s%s", wait->mount_type,
                           wait->mount_source, wait->mount_point, function ? ", " : "",
                           function ? function : "");
}

/* Whoever has a directory or a page of a FUSE mount locked is waiting for the daemon in turn. */
static void add_daemons(struct resource *resource)
{
    const struct kernel_wait *wait = resource->kernel;

    list_each(pid, &wait->daemons)
        resource_add_process(resource, *pid,
                             resource_printf(resource, "it has /dev/fuse open, and %s %s",
                                             wait->daemons_recorded ? "serves" : "seems to serve",
                                             wait->mount_point));
    list_each(holder, &resource->analysis.holders)
        if (!wait->daemons_recorded || wait->cause != KERNEL_FUSE_REQUEST)
            holder->confidence = CONFIDENCE_INFERRED;
    if (wait->is_fuse && !wait->daemons.count)
        resource->analysis.holder_note = "no process is known to serve this mount";
}

bool recognise_kernel_wait(struct thread *thread)
{
    const struct thread_snapshot *snapshot = thread->snapshot;
    struct host *host = thread->process->scene->host;
    struct file_argument file;
    char path[PATH_MAX];

    if (!host || (snapshot->state != 'D' && !snapshot->in_fuse_request) || snapshot->running ||
        snapshot->frozen)
        return false;
    /* vfork waits in state D by design, and a lock on a FUSE file is still a file lock. */
    enum call_class class = classify_call(snapshot->call.kind);
    if (class == CLASS_VFORK || class == CLASS_FILE_LOCK)
        return false;

    const struct kernel_wait *wait =
        host->kernel_wait(host, thread->process->snapshot, thread->tid,
                          read_file_argument(thread, path, &file) ? &file : NULL);
    if (!wait)
        return false;
    thread->wait.timed = false;
    struct resource *resource =
        wait_for(thread, WAIT_IO,
                 hash_string(hash_string(snapshot->call.number, wait->path ? wait->path : ""),
                             wait->function ? wait->function : ""));
    if (!resource)
        return true;
    resource->kernel = wait;
    resource->name = wait->path;
    resource->description = describe(resource, describe_call(resource, thread));
    resource->detail = describe_place(resource);
    add_daemons(resource);
    return true;
}
