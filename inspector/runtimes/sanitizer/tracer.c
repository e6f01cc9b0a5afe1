/* A leak check stops the other threads from a tracer, which is a child process of its own. */
#include "inspector/runtimes/sanitizer/private.h"

/* The thread yields until the tracer says that it is done, which a killed tracer never does. */
bool recognise_lost_tracer(struct thread *thread)
{
    if (!process_sanitizer(thread->process)->module || !is_stopping_the_world(thread))
        return false;

    struct child_list children = process_children(thread->process);
    list_each(child, &children)
        if (!child->exited)
            return false;
    if (!children.count)
        return false;

    struct resource *resource = wait_for(thread, WAIT_SANITIZER, thread->tid);
    if (resource) {
        resource_entitle(resource, "the leak check's tracer");
        resource_add_holder(resource,
                            (struct holder){ .evidence = "the tracer is a child of this process, "
                                                         "and all of its children have exited" });
    }
    thread->wait.polling = true;
    return true;
}
