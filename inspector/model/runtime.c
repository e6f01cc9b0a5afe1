#include "inspector/model/runtime.h"

#include "base/strings.h"
#include "inspector/model/scene.h"

void runtime_set_deinit(struct runtime_set *set)
{
    arena_deinit(&set->arena);
    *set = (struct runtime_set){ 0 };
}

const struct runtime_instance *process_runtime(const struct process *process,
                                               const struct runtime *runtime)
{
    list_each(instance, &process->runtimes.found)
        if (instance->runtime == runtime)
            return instance;
    return NULL;
}

enum frame_kind process_classify_frame(const struct process *process, struct module *module,
                                       const struct source_frame *source)
{
    enum frame_kind found = FRAME_UNKNOWN;

    each_runtime_with(classify_frame, runtime, process) {
        enum frame_kind kind = runtime->classify_frame(process, module, source);
        if (kind == FRAME_LIBRARY || found == FRAME_UNKNOWN)
            found = kind;
    }
    return found;
}

bool process_never_had_threads(struct process *process)
{
    each_runtime_with(never_had_threads, runtime, process)
        if (runtime->never_had_threads(process))
            return true;
    return false;
}

bool process_ticks_while_hung(const struct process *process)
{
    list_each(instance, &process->runtimes.found)
        if (instance->runtime->ticks_while_hung)
            return true;
    return false;
}

/* The kernel lends io_uring's workers to a process. They have no pc, as they run none of its code.
 */
static bool is_idle_io_worker(const struct thread_snapshot *thread)
{
    return thread->state == 'S' && !thread->registers.pc &&
           string_starts_with(thread->name, "iou-");
}

bool thread_is_housekeeping(const struct thread *thread)
{
    if (is_idle_io_worker(thread->snapshot))
        return true;
    each_runtime_with(is_housekeeping, runtime, thread->process)
        if (runtime->is_housekeeping(thread))
            return true;
    return false;
}

struct situation thread_runtime_situation(const struct thread *thread)
{
    each_runtime_with(situation, runtime, thread->process) {
        struct situation situation = runtime->situation(thread);
        if (situation.text)
            return situation;
    }
    return (struct situation){ 0 };
}
