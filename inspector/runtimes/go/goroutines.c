#include "inspector/runtimes/go/goroutines.h"

#include "base/strings.h"
#include "inspector/model/tasks.h"
#include "inspector/model/thread_view.h"
#include "inspector/runtimes/go/go.h"
#include "inspector/runtimes/go/goroutine_names.h"
#include "unwind/go/go_code.h"

static struct thread_view view_goroutine(struct process *process, const struct goroutine *goroutine)
{
    struct registers registers = { .pc = goroutine->pc, .after_call = true };

    register_set(&registers, process->arch->stack_pointer, goroutine->sp);
    if (goroutine->link && process->arch->link_register != REGISTER_NONE)
        register_set(&registers, process->arch->link_register, goroutine->link);
    return view_saved_stack(process, &registers);
}

static const char *outermost_function(const struct thread *thread)
{
    return stack_function(thread->process->space, thread->stack, thread->stack->count - 1);
}

static bool reaches_stack_of(const struct thread *thread, const struct goroutine *goroutine)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);

    for (size_t i = 0; i < view.frames.count; i++) {
        uint64_t sp = view.frames.items[i].registers.value[thread->process->arch->stack_pointer];
        if (sp >= goroutine->stack_low && sp < goroutine->stack_high)
            return true;
    }
    return false;
}

/* Its stack may be a goroutine's, though we cannot follow it there. */
static bool stops_short(const struct thread *thread)
{
    return !thread->stack->complete ||
           string_matches(outermost_function(thread),
                          "runtime.systemstack runtime.morestack runtime.asmcgocall");
}

/* The thread was read before the goroutine's record, and may have been running another then. */
static const struct thread *find_carrier(struct go_program *program,
                                         const struct goroutine *goroutine)
{
    const struct thread *thread =
        map_get(&program->process->by_tid, go_thread_of(program, goroutine->m));

    return thread && (stops_short(thread) || reaches_stack_of(thread, goroutine)) ? thread : NULL;
}

/* A thread of C's that has called Go keeps a goroutine for the next time, with nothing on it. */
static bool is_spare(struct go_program *program, const struct goroutine *goroutine)
{
    struct go_function function;

    return goroutine->status == GO_SYSCALL &&
           go_function_at(program->process->space, goroutine->pc, &function) &&
           string_is(function.name, "runtime.goexit");
}

static struct goroutine_name find_name(struct go_program *program,
                                       const struct goroutine *goroutine,
                                       const struct thread *carrier)
{
    struct goroutine_name name;

    if (name_by_start(program, goroutine, &name))
        return name;
    CLEANUP(thread_view_deinit)
    struct thread_view view = carrier && !stops_short(carrier)
                                  ? view_thread(carrier)
                                  : view_goroutine(program->process, goroutine);
    return name_by_frames(program, goroutine, &view.frames);
}

static void add_goroutine(struct go_program *program, const struct goroutine *goroutine)
{
    bool on_thread = goroutine->status == GO_RUNNING || goroutine->status == GO_SYSCALL;
    const struct thread *carrier = on_thread ? find_carrier(program, goroutine) : NULL;
    struct goroutine_name name = find_name(program, goroutine, carrier);
    /* What it saved when it last parked has been overwritten since. */
    bool has_stack = goroutine->status != GO_RUNNING && goroutine->sp;

    process_add_task(program->process, &go_runtime,
                     &(struct task_facts){ .id = goroutine->id,
                                           .name = name.text,
                                           .address = goroutine->address,
                                           .tid = carrier ? carrier->tid : 0,
                                           .runnable = !carrier && goroutine->status != GO_WAITING,
                                           .housekeeping = name.housekeeping,
                                           .digest = goroutine->digest,
                                           .pc = has_stack ? goroutine->pc : 0,
                                           .sp = goroutine->sp,
                                           .frame_pointer = goroutine->frame_pointer,
                                           .link = goroutine->link });
}

void list_goroutines(struct process *process)
{
    struct go_program *program = go_program_refresh(process);
    uint64_t items, count, address;
    struct goroutine goroutine;

    if (!program)
        return;
    program->cut_short =
        !go_read_slice(program->memory, program->all_goroutines, MOST_GOROUTINES, &items, &count);
    for (uint64_t i = 0, end = program->cut_short ? 0 : count; i < end; i++) {
        if (!memory_read_u64(program->memory, items + 8 * i, &address)) {
            program->cut_short = true;
            return;
        }
        if (!go_read_goroutine(program, program->memory, address, &goroutine))
            program->cut_short = true;
        else if (goroutine.status != GO_DEAD && goroutine.status != GO_IDLE &&
                 !is_spare(program, &goroutine))
            add_goroutine(program, &goroutine);
    }
}

bool goroutine_is_unchanged(const struct thread *party, const struct memory *fresh)
{
    struct go_program *program = go_program_of(party->process);
    struct goroutine now;

    /* The kernel's counters vouch for a thread, and a goroutine that spins on one is preempted. */
    if (!party->task || party->task->carrier)
        return true;
    return program && go_read_goroutine(program, fresh, party->task->facts.address, &now) &&
           now.digest == party->task->facts.digest;
}

void add_goroutine_frames(const struct thread *party, struct arena *scratch,
                          struct managed_frames *ret)
{
    const struct thread *task = party->task ? party : party->carried;
    struct process *process = party->process;
    struct goroutine goroutine;
    const struct go_call *calls;

    if (!task || task->task->runtime != &go_runtime || !task->task->carrier || !stops_short(party))
        return;

    struct go_program *program = go_program_of(process);
    if (!go_read_goroutine(program, program->memory, task->task->facts.address, &goroutine))
        return;
    CLEANUP(thread_view_deinit) struct thread_view view = view_goroutine(process, &goroutine);
    /* If it runs on its own stack, what it last saved is stale. */
    if (!view.frames.complete ||
        (goroutine.status != GO_SYSCALL && reaches_stack_of(party, &goroutine)))
        return;
    for (size_t i = 0; i < view.frames.count; i++) {
        uint64_t code = frame_code_address(&view.frames.items[i]);
        for (size_t j = 0, count = go_calls_at(process->space, code, &calls); j < count; j++)
            list_add(scratch, ret,
                     (struct managed_frame){ .language = "go",
                                             .function = calls[j].function,
                                             .file = calls[j].file,
                                             .line = calls[j].line,
                                             .library =
                                                 is_toolchain_file(program->module, calls[j].file),
                                             .native = party->stack->count });
    }
}
