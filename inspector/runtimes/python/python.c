#include "inspector/runtimes/python/python.h"

#include "inspector/runtimes/python/private.h"
#include "unwind/symbols/symbols.h"

static bool probe(struct runtime_instance *instance, struct module *module)
{
    if (!module_exports(module, "PyEval_RestoreThread"))
        return false;
    instance->module = module;
    return true;
}

static bool is_interpreter(const struct process *process, const struct module *module)
{
    return module == process_runtime(process, &python_runtime)->module;
}

bool is_called_by_python(const struct thread *thread)
{
    return is_interpreter(thread->process, thread_module(thread, thread_libc_depth(thread)));
}

static enum frame_kind classify_frame(const struct process *process, struct module *module,
                                      const struct source_frame *source)
{
    (void)source;
    return is_interpreter(process, module) ? FRAME_INTERPRETER : FRAME_UNKNOWN;
}

static bool recognise_futex(struct thread *thread, const struct futex_wait *futex)
{
    return waits_in_glibc(thread) &&
           (recognise_gil_waiter(thread, futex) || recognise_python_lock(thread, futex));
}

const struct runtime python_runtime = {
    .probe = probe,
    .classify_frame = classify_frame,
    .recognise_futex = recognise_futex,
    .recognise_running = recognise_woken_gil_waiter,
    /* The GIL's waiters wake every 5 ms, and its other locks are semaphores. */
    .ticks_while_hung = true,
};
