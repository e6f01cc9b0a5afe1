#include "inspector/runtimes/python/python.h"

#include "base/strings.h"
#include "inspector/runtimes/python/locks/locks.h"
#include "inspector/runtimes/python/objects/process.h"
#include "inspector/runtimes/python/stack.h"
#include "unwind/dwarf/source.h"
#include "unwind/symbols/symbols.h"

static bool probe(struct runtime_instance *instance, struct module *module)
{
    if (!module_exports(module, "PyEval_RestoreThread"))
        return false;
    instance->module = module;
    python_process_init(instance);
    return true;
}

static bool is_interpreter(const struct process *process, const struct module *module)
{
    return module == process_runtime(process, &python_runtime)->module;
}

static enum frame_kind classify_frame(const struct process *process, struct module *module,
                                      const struct source_frame *source)
{
    if (!is_interpreter(process, module))
        return FRAME_UNKNOWN;
    /* These stay in the stack, since no Python frame shows that the thread asks for the GIL. */
    return source && string_matches(source->function, "PyEval_RestoreThread PyGILState_Ensure")
               ? FRAME_LIBRARY
               : FRAME_INTERPRETER;
}

static void list_tasks(struct process *process)
{
    python_begin_look(process);
}

static const char *note(const struct process *process)
{
    return process_python(process) ? NULL
                                   : "Python's frames and locks are not shown: this is not CPython "
                                     "3.9 to 3.14, or its layout is not the usual one";
}

const struct runtime python_runtime = {
    .probe = probe,
    .state_size = sizeof(struct python_process),
    .list_tasks = list_tasks,
    .managed_frames = python_managed_frames,
    .thread_name = python_thread_name,
    .note = note,
    .classify_frame = classify_frame,
    .recognise_futex = python_recognise_futex,
    .list_holds = python_list_holds,
    .name_object = python_name_object,
    .recognise_running = recognise_woken_gil_waiter,
    /* The GIL's waiters wake every 5 ms, and its other locks are semaphores. */
    .ticks_while_hung = true,
};
