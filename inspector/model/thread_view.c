#include "inspector/model/thread_view.h"

static bool read_with_stack_copy(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct thread *thread = context;
    const struct stack_copy *copy = &thread->snapshot->stack;

    if (size > copy->size || address - copy->address > copy->size - size)
        return memory_read(&thread->process->snapshot->memory, address, buffer, size);
    memcpy(buffer, copy->bytes + (address - copy->address), size);
    return true;
}

struct memory thread_memory(const struct thread *thread)
{
    return (struct memory){ read_with_stack_copy, (void *)thread };
}

static struct thread_view unwind(struct process *process, struct memory memory,
                                 const struct registers *registers)
{
    struct thread_view view = { .process = process, .memory = memory };

    if (process->space && registers->known)
        unwind_thread(process->space, &view.memory, registers, &view.frames);
    return view;
}

struct thread_view view_thread(const struct thread *thread)
{
    return unwind(thread->process, thread_memory(thread), &thread->snapshot->registers);
}

struct thread_view view_saved_stack(struct process *process, const struct registers *registers)
{
    return unwind(process, process->snapshot->memory, registers);
}

void thread_view_deinit(struct thread_view *view)
{
    frames_deinit(&view->frames);
}
