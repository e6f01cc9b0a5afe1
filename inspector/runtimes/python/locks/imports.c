/* The lock of a module that is being imported, and the interpreter's lock for all imports. */
#include "inspector/runtimes/python/bytecode/with_blocks.h"
#include "inspector/runtimes/python/locks/private.h"

static const char import_files[] = "*importlib._bootstrap> */importlib/_bootstrap.py";
static const char import_hint[] = "do not wait for another thread while a module is being "
                                  "imported: move the work into a function";

/* Its waiters sleep on a Lock that is only a signal. The owner is in the _ModuleLock. */
static bool recognise_module_lock(const struct sleeper *sleeper, uint64_t lock)
{
    struct python *python = sleeper->python;
    struct process *process = sleeper->thread->process;
    struct resource *resource = wait_for_object(sleeper->thread, WAIT_MUTEX, lock, "import lock");
    const char *module = python_string(python, python_attribute(python, lock, "name"));
    uint64_t ident;

    if (!resource)
        return true;
    resource_entitle(resource,
                     resource_printf(resource, "the import lock of %s", module ?: "a module"));
    resource->hint = import_hint;
    resource->analysis.may_change = true;
    if (!python_int(python, python_attribute(python, lock, "owner"), &ident))
        return true;

    const struct thread *owner = python_thread_of_ident(process, ident);
    if (owner) {
        resource_add_holder(resource, proven_holder(owner, "the lock records it as its owner"));
    } else if (process->snapshot->forked_without_exec && !thread_of_descriptor(process, ident)) {
        resource->analysis.lost_in_fork = true;
        resource->hint = NULL;
        resource_add_holder(resource,
                            (struct holder){ .confidence = CONFIDENCE_INFERRED,
                                             .evidence = "the lock records a thread that was "
                                                         "importing the module at the fork" });
    }
    return true;
}

static void add_global_holder(struct resource *resource, struct python *python)
{
    list_each(thread, &resource->process->threads) {
        struct python_frames frames = party_python_frames(*thread);
        for (size_t i = 0; i < frames.count; i++) {
            if (!frame_is(&frames, i, import_files, "*"))
                continue;
            struct python_withs withs = python_with_blocks(python, &frames.items[i]);
            list_each(with, &withs) {
                if (!python_is(python, with->manager, "_ImportLockContext"))
                    continue;
                resource_add_holder(resource, frame_holder(*thread, i, "took it to find a module",
                                                           (struct source_site){ 0 }));
                return;
            }
        }
    }
}

/* It is no Python object. These functions call _imp.acquire_lock, and nothing else that sleeps. */
static bool recognise_global_lock(const struct sleeper *sleeper)
{
    if (sleeper->object ||
        !frame_is(&sleeper->frames, 0, import_files, "_get_module_lock cb __enter__"))
        return false;

    struct resource *resource =
        wait_for(sleeper->thread, WAIT_MUTEX, sleeper->parked_on ?: sleeper->semaphore);
    if (!resource)
        return true;
    resource_entitle(resource, "Python's import lock");
    resource->hint = import_hint;
    add_global_holder(resource, sleeper->python);
    resource->analysis.unknown_party = !resource->analysis.holders.count;
    return true;
}

bool recognise_import(const struct sleeper *sleeper)
{
    if (!frame_is(&sleeper->frames, 0, import_files, "acquire"))
        return recognise_global_lock(sleeper);

    uint64_t lock = frame_self(sleeper->python, sleeper->frames.items);
    return sleeper->object &&
           python_attribute(sleeper->python, lock, "wakeup") == sleeper->object &&
           recognise_module_lock(sleeper, lock);
}
