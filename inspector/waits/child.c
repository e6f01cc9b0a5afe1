/* wait and its kin, and the suspended parent of a vfork. */
#include <sched.h>
#include <sys/wait.h>

#include "inspector/waits/families.h"

struct child_selection {
    enum { ANY_CHILD, ONE_CHILD, BY_PIDFD, IN_GROUP, SHARING_MEMORY, UNKNOWN_CHILD } how;
    pid_t id; /* as the waiter knows it; for BY_PIDFD, as we do */
};

static struct child_selection select_by_pidfd(const struct thread *thread, int number)
{
    struct host *host = thread->process->scene->host;
    const struct descriptor *pidfd =
        host ? host->descriptor(host, thread->process->snapshot, number) : NULL;

    return pidfd && pidfd->pid > 0 ? (struct child_selection){ BY_PIDFD, pidfd->pid }
                                   : (struct child_selection){ UNKNOWN_CHILD, 0 };
}

/* False if the call waits for no child. */
static bool read_selection(const struct thread *thread, struct child_selection *ret)
{
    const struct system_call *call = &thread->snapshot->call;
    int first = (int)call->args[0], second = (int)call->args[1];

    *ret = (struct child_selection){ SHARING_MEMORY, 0 };
    switch (call->kind) {
    case CALL_WAIT4:
        /* 0, its own group, is taken as any child: that can only make the wait easier to end. */
        *ret = first > 0    ? (struct child_selection){ ONE_CHILD, first }
               : first < -1 ? (struct child_selection){ IN_GROUP, (pid_t) - (unsigned)first }
                            : (struct child_selection){ ANY_CHILD, 0 };
        return true;
    case CALL_WAITID:
        *ret = first == P_PID              ? (struct child_selection){ ONE_CHILD, second }
               : first == P_PGID && second ? (struct child_selection){ IN_GROUP, second }
               : first > P_PGID            ? select_by_pidfd(thread, second)
                                           : (struct child_selection){ ANY_CHILD, 0 };
        return true;
    case CALL_CLONE:
        return call->args[0] & CLONE_VFORK;
    case CALL_CLONE3:
        return peek64(thread, call->args[0]) & CLONE_VFORK;
    default:
        return true;
    }
}

static bool is_selected(const struct child_selection *selection, const struct child *child)
{
    switch (selection->how) {
    case ONE_CHILD:
        return child->inner_pid == selection->id;
    case BY_PIDFD:
        return child->pid == selection->id;
    case IN_GROUP:
        return child->inner_group == selection->id;
    case SHARING_MEMORY:
        return child->shares_memory;
    default:
        return selection->how == ANY_CHILD;
    }
}

void recognise_child_wait(struct thread *thread)
{
    struct child_selection selection;

    if (!read_selection(thread, &selection))
        return;
    bool is_vfork = selection.how == SHARING_MEMORY;
    struct resource *resource = wait_for(
        thread, WAIT_CHILD, hash_word(selection.how, is_vfork ? thread->tid : selection.id));
    if (!resource)
        return;

    struct child_list children = process_children(thread->process);
    list_each(child, &children)
        if (is_selected(&selection, child))
            resource_add_process(resource, child->pid, "it is a child that this call waits for");
    /* Another thread may start a child that exits at once. */
    resource->analysis.also_itself = selection.how == ANY_CHILD || selection.how == IN_GROUP;
    if (is_vfork)
        resource->description = "its vfork child to exec or exit";
    else if ((selection.how == ONE_CHILD || selection.how == BY_PIDFD) &&
             resource->analysis.holders.count)
        resource->description =
            resource_printf(resource, "child %d to exit", resource->analysis.holders.items[0].pid);
    else
        resource->description = "a child to exit";
}
