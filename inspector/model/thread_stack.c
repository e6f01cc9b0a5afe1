#include "inspector/model/thread_stack.h"

int thread_find_frame(const struct thread *thread, size_t depth, const char *patterns)
{
    struct process *process = thread->process;

    return stack_find(&process->stacks, process->space, thread->stack, 0, depth, patterns);
}

const char *thread_function(const struct thread *thread, size_t index)
{
    return stack_function(thread->process->space, thread->stack, index);
}

struct module *thread_module(const struct thread *thread, size_t index)
{
    return stack_module(thread->process->space, thread->stack, index);
}
