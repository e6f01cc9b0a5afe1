#include "inspector/runtimes/go/goroutines.h"

#include "base/strings.h"
#include "inspector/model/tasks.h"
#include "inspector/model/thread_view.h"
#include "inspector/runtimes/go/go.h"
#include "inspector/runtimes/go/goroutine_names.h"
#include "unwind/go/go_code.h"

static void unwind_goroutine(struct process *process, const struct memory *memory,
                             const struct goroutine *goroutine, struct frames *ret)
{
    struct registers registers = { .pc = goroutine->pc, .after_call = true };

    register_set(&registers, process->arch->stack_pointer, goroutine->sp);
    if (goroutine->link && process->arch->link_register != REGISTER_NONE)
        register_set(&registers, process->arch->link_register, goroutine->link);
    unwind_thread(process->space, memory, &registers, ret);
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

static bool is_alive(struct go_program *program, const struct goroutine *goroutine)
{
    return goroutine->status != GO_DEAD && goroutine->status != GO_IDLE &&
           !is_spare(program, goroutine);
}

/* While it runs, what it saved when it last parked is stale. */
static bool has_saved_stack(const struct goroutine *goroutine)
{
    return goroutine->status != GO_RUNNING && goroutine->sp;
}

/*
 * Nothing is stopped while we read, so a goroutine can run between the readings of its record and
 * of its stack. This reads both again, until the record is the same afterwards. One that does not
 * hold still for that long is running, and gets no frames.
 */
static void unwind_afresh(struct go_program *program, struct goroutine *goroutine,
                          struct frames *ret)
{
    enum { TRIES = 8 };
    const struct memory *fresh = &program->process->snapshot->fresh_memory;
    struct goroutine after;

    for (int i = 0; i < TRIES && go_read_goroutine(program, fresh, goroutine->address, goroutine);
         i++) {
        if (!is_alive(program, goroutine))
            return;
        if (!has_saved_stack(goroutine))
            continue;
        unwind_goroutine(program->process, fresh, goroutine, ret);
        if (go_read_goroutine(program, fresh, goroutine->address, &after) &&
            after.digest == goroutine->digest && after.sp == goroutine->sp)
            return;
    }
    goroutine->status = GO_RUNNING;
    ret->count = 0;
}

static struct task_facts describe(const struct goroutine *goroutine, const struct thread *carrier)
{
    return (struct task_facts){ .id = goroutine->id,
                                .address = goroutine->address,
                                .tid = carrier ? carrier->tid : 0,
                                .runnable = !carrier && goroutine->status != GO_WAITING,
                                .digest = goroutine->digest,
                                .pc = has_saved_stack(goroutine) ? goroutine->pc : 0,
                                .sp = goroutine->sp,
                                .frame_pointer = goroutine->frame_pointer,
                                .link = goroutine->link };
}

/* What one look keeps from goroutine to goroutine. */
struct listing {
    struct go_program *program;
    struct frames frames;
    unsigned rereads_left;
};

/* For one that is on no thread that we know of. It may read `goroutine` again. */
static void find_frames(struct listing *listing, struct goroutine *goroutine)
{
    struct go_program *program = listing->program;
    struct frames *frames = &listing->frames;

    frames->count = 0;
    if (has_saved_stack(goroutine))
        unwind_goroutine(program->process, program->memory, goroutine, frames);
    if ((frames->count && frames->complete) || !program->process->snapshot->fresh_memory.read ||
        !listing->rereads_left)
        return;
    listing->rereads_left--;
    unwind_afresh(program, goroutine, frames);
}

static struct goroutine_name name_on_thread(struct listing *listing,
                                            const struct goroutine *goroutine,
                                            const struct thread *carrier)
{
    struct go_program *program = listing->program;

    if (stops_short(carrier)) {
        unwind_goroutine(program->process, program->memory, goroutine, &listing->frames);
        return name_by_frames(program, goroutine, &listing->frames);
    }
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(carrier);
    return name_by_frames(program, goroutine, &view.frames);
}

static void add_goroutine(struct listing *listing, struct goroutine *goroutine)
{
    struct go_program *program = listing->program;
    struct process *process = program->process;
    bool on_thread = goroutine->status == GO_RUNNING || goroutine->status == GO_SYSCALL;
    const struct thread *carrier = on_thread ? find_carrier(program, goroutine) : NULL;
    struct task_facts facts = describe(goroutine, carrier);
    struct goroutine_name name;
    bool named = name_by_start(program, goroutine, &name);

    if (carrier && !named) {
        name = name_on_thread(listing, goroutine, carrier);
    } else if (!carrier && (!named || !task_stack_is_known(process, &facts))) {
        find_frames(listing, goroutine);
        if (!is_alive(program, goroutine) || goroutine->id != facts.id)
            return;
        facts = describe(goroutine, NULL);
        facts.stack = stack_table_add(&process->stacks, &listing->frames);
        if (!named)
            name = name_by_frames(program, goroutine, &listing->frames);
    }
    facts.name = name.text;
    facts.housekeeping = name.housekeeping;
    process_add_task(process, &go_runtime, &facts);
}

static bool add_goroutines(struct listing *listing)
{
    struct go_program *program = listing->program;
    uint64_t items, count, address;
    struct goroutine goroutine;
    bool all = true;

    if (!go_read_slice(program->memory, program->all_goroutines, MOST_GOROUTINES, &items, &count))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        if (!memory_read_u64(program->memory, items + 8 * i, &address))
            return false;
        if (!go_read_goroutine(program, program->memory, address, &goroutine))
            all = false;
        else if (is_alive(program, &goroutine))
            add_goroutine(listing, &goroutine);
    }
    return all;
}

void list_goroutines(struct process *process)
{
    enum { MOST_REREADS = 4096 }; /* each takes a system call for every frame */
    struct listing listing = { go_program_refresh(process), .rereads_left = MOST_REREADS };

    if (listing.program)
        listing.program->cut_short = !add_goroutines(&listing);
    frames_deinit(&listing.frames);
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

/* Otherwise it runs on its own stack, and what it last saved is stale. */
static bool has_left_its_stack(const struct thread *party, const struct goroutine *goroutine)
{
    struct go_function saved;

    return goroutine->status == GO_SYSCALL ||
           (party->stack->complete &&
            go_function_at(party->process->space, goroutine->pc, &saved) &&
            string_is(saved.name, "runtime.systemstack_switch"));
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
    CLEANUP(frames_deinit) struct frames frames = { 0 };
    unwind_goroutine(process, program->memory, &goroutine, &frames);
    if (!frames.complete || !has_left_its_stack(party, &goroutine))
        return;
    for (size_t i = 0; i < frames.count; i++) {
        uint64_t code = frame_code_address(&frames.items[i]);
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
