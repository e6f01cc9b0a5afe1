#include "inspector/runtimes/go/go.h"

#include "base/strings.h"
#include "inspector/runtimes/go/goroutine_names.h"
#include "inspector/runtimes/go/goroutines.h"
#include "inspector/runtimes/go/waits/waits.h"
#include "unwind/dwarf/source.h"

static enum frame_kind classify_frame(const struct process *process, struct module *module,
                                      const struct source_frame *source)
{
    (void)process;
    return module && source && string_is(source->language, "go") &&
                   is_toolchain_file(module, source->file)
               ? FRAME_LIBRARY
               : FRAME_UNKNOWN;
}

/* One that has no goroutine is in the scheduler, on its system stack, unless it belongs to C. */
static bool is_housekeeping(const struct thread *thread)
{
    struct process *process = thread->process;
    const struct stack *stack = thread->stack;

    if (!go_program_of(process))
        return false;
    if (thread->carried)
        return thread->carried->helper;
    if (stack->complete)
        return string_matches(stack_function(process->space, stack, stack->count - 1),
                              "runtime.mcall runtime.mstart runtime.morestack runtime.rt0_go");
    return string_matches(stack_function(process->space, stack, 0), "runtime.futex runtime.usleep");
}

static const char *note(const struct process *process)
{
    const struct go_program *program = go_program_of(process);

    if (!program)
        return "goroutines and their locks are not seen here: the runtime's records are not laid "
               "out as in Go 1.19 to 1.26";
    return program->cut_short ? "some goroutines could not be read" : NULL;
}

const struct runtime go_runtime = {
    .probe = go_probe,
    .state_size = sizeof(struct go_program),
    .classify_frame = classify_frame,
    .list_tasks = list_goroutines,
    .recognise_task = go_recognise_task,
    .managed_frames = add_goroutine_frames,
    .is_unchanged = goroutine_is_unchanged,
    .is_parked = go_is_parked,
    .is_housekeeping = is_housekeeping,
    .note = note,
    .ticks_while_hung = true,
    .folds_housekeeping = true,
};
