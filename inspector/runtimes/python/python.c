#include "inspector/runtimes/python/asyncio/asyncio.h"
#include "inspector/runtimes/python/locks/locks.h"
#include "inspector/runtimes/python/objects/process.h"
#include "inspector/runtimes/python/stack.h"
#include "unwind/symbols/symbols.h"

static bool probe(struct runtime_instance *instance, struct module *module)
{
    if (!module_exports(module, "PyEval_RestoreThread"))
        return false;
    instance->module = module;
    python_process_init(instance);
    return true;
}

static void list_tasks(struct process *process)
{
    python_begin_look(process);
    asyncio_list_tasks(process);
}

static void list_holds(struct thread *party)
{
    (party->task ? asyncio_list_holds : python_list_holds)(party);
}

static const char *note(const struct process *process)
{
    const struct python *python = process_python(process);

    if (!python)
        return "Python's frames and locks are not shown: this is not CPython 3.9 to 3.14, or its "
               "layout is not the usual one";
    return python->budget ? NULL : "Python has too many frames or objects to read them all";
}

const struct runtime python_runtime = {
    .probe = probe,
    .state_size = sizeof(struct python_process),
    .list_tasks = list_tasks,
    .recognise_task = asyncio_recognise_task,
    .is_unchanged = asyncio_is_unchanged,
    .managed_frames = python_managed_frames,
    .thread_name = python_thread_name,
    .note = note,
    .classify_frame = python_classify_frame,
    .recognise_futex = python_recognise_futex,
    .recognise_call = asyncio_recognise_idle_loop,
    .list_holds = list_holds,
    .name_object = python_name_object,
    .recognise_running = recognise_woken_gil_waiter,
    /* The GIL's waiters wake every 5 ms, and its other locks are semaphores. */
    .ticks_while_hung = true,
};
