#include "inspector/holders/wakers/wake_walk.h"

#include <linux/futex.h>
#include <time.h>

#include "base/clock.h"
#include "inspector/model/library_code.h"

enum {
    STEPS_BETWEEN_TIME_CHECKS = 4096, /* about a millisecond */
    MOST_SITES_TRIED = 32,
    LONGEST_SCAN = 1000, /* in instructions */
};

static const struct value zero = { 0, true };

int64_t search_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

bool search_may_go_on(const struct wake_search *search)
{
    return search->budget.left > 0 && search_time() < search->deadline;
}

static struct wake_walk *walk_of(const struct invocation *invocation)
{
    return (struct wake_walk *)invocation->explorer;
}

static bool is_users_code(struct process *process, uint64_t code)
{
    const struct code_location *location = space_locate(process->space, code);

    for (size_t i = 0; i < location->count; i++)
        if (location->frames[i].file && !is_linked_in_library(&location->frames[i]))
            return !is_runtime_code(process, code);
    return false;
}

/* The instruction that makes the call. A function's first line would mislead. */
static uint64_t find_call(struct process *process, const struct call_chain *call)
{
    uint64_t pc = call->code;

    for (int i = 0; call->jumps_to && i < LONGEST_SCAN; i++) {
        const struct instruction *instruction = code_reader_get(&process->code, pc);
        if (!instruction)
            break;
        for (unsigned k = 0; k < instruction->count; k++)
            if (instruction->operations[k].kind == OP_JUMP &&
                (uint64_t)instruction->operations[k].a.offset == call->jumps_to)
                return pc;
        pc += instruction->length;
    }
    return call->code;
}

static uint64_t find_site(const struct wake_walk *walk, const struct call_chain *innermost)
{
    const struct frames *frames = &walk->explorer.view->frames;
    struct process *process = walk->search->process;
    uint64_t code = 0;

    for (const struct call_chain *call = innermost; call; call = call->caller) {
        code = find_call(process, call);
        if (is_users_code(process, code))
            return code;
    }
    for (size_t i = walk->frame + 1; i < frames->count && i < walk->frame + MOST_SITES_TRIED; i++)
        if (is_users_code(process, frame_code_address(&frames->items[i])))
            return frame_code_address(&frames->items[i]);
    return code;
}

/* `code` is 0 for a tail call, which is among the path's callers already. */
static void note_wake(struct wake_walk *walk, const struct path *path, struct value key, int kind,
                      uint64_t code)
{
    const struct wake_path *own = (const struct wake_path *)path;
    const struct map *awaited = &walk->search->awaited;
    const struct resource *resource = key.known ? map_get(awaited, key.bits) : NULL;

    if (!resource || own->mute)
        return;
    list_each(wake, &walk->wakes) {
        if (map_get(awaited, wake->key) == resource) {
            wake->after_join &= own->has_joined;
            return;
        }
    }
    list_add(
        walk->search->arena, &walk->wakes,
        (struct pending_wake){
            key.bits, kind,
            find_site(walk, code ? &(struct call_chain){ code, own->callers, 0 } : own->callers),
            own->has_joined });
}

static void note_block(struct wake_walk *walk, struct value object)
{
    walk->blocked_at = walk->explorer.steps;
    walk->blocked_on = object.known ? object.bits : 0;
}

static void note_write(struct wake_walk *walk, const struct path *path, struct value descriptor,
                       uint64_t code)
{
    descriptor.bits = descriptor_key((uint32_t)descriptor.bits);
    note_wake(walk, path, descriptor, WAKE_WRITES, code);
}

static void run_system_call(struct wake_walk *walk, const struct path *path, struct value number,
                            struct value first, struct value second, uint64_t code)
{
    struct system_call call = { 0 };
    int command = (int)second.bits & FUTEX_CMD_MASK;

    if (number.known)
        arch_identify_call(walk->search->process->arch, (int)number.bits, &call);
    if (call.kind == CALL_WRITE)
        note_write(walk, path, first, code);
    if (call.kind != CALL_FUTEX || !second.known)
        return;
    walk->result = zero;
    if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET)
        note_block(walk, first);
    else if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
        note_wake(walk, path, first, WAKE_WORD, code);
}

bool wake_on_system_call(struct invocation *invocation, struct path *path, struct value number)
{
    const uint8_t *registers = invocation->explorer->view->process->arch->call_argument_registers;

    run_system_call(walk_of(invocation), path, number, emulator_get(&path->emulator, registers[0]),
                    emulator_get(&path->emulator, registers[1]), path->emulator.pc - 1);
    return true;
}

bool wake_on_access(struct invocation *invocation, struct path *path, const struct access *access)
{
    struct wake_walk *walk = walk_of(invocation);
    uint64_t before;

    if (access->kind != ACCESS_ATOMIC || !map_get(&walk->search->awaited, access->address) ||
        !memory_read_sized(&walk->explorer.view->memory, access->address, access->size, &before))
        return true;
    /* Another waiter writes the word too, to set a flag that is already there. */
    if (!access->written.known || access->written.bits != before)
        note_wake(walk, path, (struct value){ access->address, true }, WAKE_WORD,
                  path->emulator.pc - 1);
    return true;
}

static enum library_call classify(struct wake_search *search, const struct callee *callee)
{
    struct arena *arena = &search->process->scene->arena;
    enum library_call *call = map_get(&search->library_calls, (uintptr_t)callee);

    if (!call) {
        call = arena_new(arena, enum library_call);
        *call = classify_library_call(search->process, callee);
        map_put(arena, &search->library_calls, (uintptr_t)callee, call);
    }
    return *call;
}

/* std::promise and std::packaged_task store their results under pthread_once. */
const struct callee *wake_redirect(struct invocation *invocation, struct path *path,
                                   const struct call *call)
{
    struct wake_walk *walk = walk_of(invocation);
    struct value control = path_argument(&walk->explorer, path, 0);
    struct value routine = path_argument(&walk->explorer, path, 1);
    struct wake_path *own = (struct wake_path *)path;

    own->calls_once = classify(walk->search, call->callee) == LIBRARY_ONCE;
    if (!own->calls_once || !control.known || !routine.known)
        return call->callee;
    control = emulator_load(&path->emulator, &walk->explorer.view->memory, control.bits, 4);
    return control.known && !control.bits ? find_callee(walk->search->process, routine.bits)
                                          : call->callee;
}

static void run_library_call(struct wake_walk *walk, struct path *path, enum library_call kind,
                             uint64_t code)
{
    struct explorer *explorer = &walk->explorer;
    struct value first = path_argument(explorer, path, 0);

    walk->result = zero;
    switch (kind) {
    case LIBRARY_LOCKS:
        walk->synchronised = true;
        break;
    case LIBRARY_SIGNALS:
        note_wake(walk, path, first, WAKE_SIGNALS, code);
        break;
    case LIBRARY_JOINS:
        ((struct wake_path *)path)->has_joined = walk->any_joined = true;
        note_block(walk, first);
        break;
    case LIBRARY_WAITS:
        note_block(walk, first);
        break;
    case LIBRARY_POSTS:
        change_semaphore(explorer, path, 1);
        note_wake(walk, path, first, WAKE_POSTS, code);
        break;
    case LIBRARY_TAKES:
        if (!change_semaphore(explorer, path, -1))
            note_block(walk, first);
        break;
    case LIBRARY_ARRIVES:
        note_wake(walk, path, first, WAKE_ARRIVES, code);
        note_block(walk, first);
        break;
    case LIBRARY_WRITES:
        note_write(walk, path, first, code);
        walk->result.known = false;
        break;
    case LIBRARY_POLLS:
        walk->result.known = walk->polls_find_nothing;
        break;
    case LIBRARY_SYSTEM_CALL:
        walk->result.known = false;
        run_system_call(walk, path, first, path_argument(explorer, path, 1),
                        path_argument(explorer, path, 2), code);
        break;
    case LIBRARY_ALLOCATES ... LIBRARY_FILLS:
        walk->result = run_memory_call(explorer, path, kind);
        break;
    default:
        walk->result.known = kind != LIBRARY_UNKNOWN;
    }
}

static bool has_time(struct wake_walk *walk, const struct wake_path *path)
{
    if (walk->explorer.steps >= walk->next_time_check) {
        if (!search_may_go_on(walk->search))
            return false;
        walk->next_time_check = walk->explorer.steps + STEPS_BETWEEN_TIME_CHECKS;
    }
    return walk->explorer.steps < path->last_step;
}

enum call_choice wake_on_call(struct invocation *invocation, struct path *path,
                              const struct call *call)
{
    struct wake_walk *walk = walk_of(invocation);
    struct wake_path *own = (struct wake_path *)path;
    enum library_call kind = call->callee ? classify(walk->search, call->callee) : LIBRARY_UNKNOWN;

    walk->met_unknown_call |= !call->callee;
    own->called_at = walk->explorer.steps;
    walk->result.known = false;
    if (call->is_jump)
        own->callers =
            arena_copy(&walk->explorer.arena,
                       &(struct call_chain){ call->from, own->callers, call->target.bits },
                       sizeof *own->callers);
    if (kind == LIBRARY_NONE || kind == LIBRARY_ENTERED)
        return has_time(walk, own) ? ENTER_IN_FULL : STEP_OVER;
    run_library_call(walk, path, kind, call->is_jump ? 0 : call->from);
    return STEP_OVER;
}

void wake_after_step_over(struct invocation *invocation, struct path *path)
{
    emulator_set(&path->emulator, invocation->explorer->view->process->arch->result_register,
                 walk_of(invocation)->result);
}

void wake_on_entry(struct wake_path *entry, const struct wake_path *caller)
{
    entry->call = (struct call_chain){ caller->path.emulator.pc - 1, caller->callers, 0 };
    entry->callers = &entry->call;
    entry->mute = caller->mute;
    entry->has_joined = caller->has_joined;
    /* One callee, such as a logger, must leave some steps for the calls that follow it. */
    entry->last_step = caller->last_step - (caller->last_step - caller->called_at) / 8;
}

void wake_on_return(struct invocation *invocation, const struct path *path)
{
    walk_of(invocation)->returned_joined = ((const struct wake_path *)path)->has_joined;
}

/* Unlike a release, a wake on any one path will do, so the first path to return stands for all. */
bool wake_after_call(struct invocation *invocation, struct path *path,
                     const struct invocation *callee)
{
    unsigned result = invocation->explorer->view->process->arch->result_register;

    if (callee->return_count) {
        ((struct wake_path *)path)->has_joined |= walk_of(invocation)->returned_joined;
        path->emulator.stores = callee->returned.stores;
        emulator_set(&path->emulator, result, emulator_get(&callee->returned, result));
    }
    if (((struct wake_path *)path)->calls_once)
        emulator_set(&path->emulator, result, zero);
    return true;
}

bool is_counted_turn(const struct invocation *invocation, const struct path *path,
                     int64_t first_step)
{
    struct wake_walk *walk = walk_of(invocation);

    return path->guessed_at < first_step && walk->blocked_at < first_step &&
           has_time(walk, (const struct wake_path *)path);
}

bool is_walked_frame(const struct thread_view *view, size_t index)
{
    const struct frame *frame = &view->frames.items[index];

    return !frame->signal_return && !frame->guessed &&
           !is_runtime_code(view->process, frame_code_address(frame));
}

struct wake_path *start_frame(struct wake_walk *walk, size_t index, int64_t steps)
{
    const struct frame *frame = &walk->explorer.view->frames.items[index];
    unsigned result = walk->search->process->arch->result_register;
    struct wake_path *first = (struct wake_path *)explorer_start(&walk->explorer, frame);

    first->path.emulator.stores = walk->ended.stores;
    if (walk->frame_returned && walk->frame + 1 == index)
        emulator_set(&first->path.emulator, result, emulator_get(&walk->ended, result));
    first->has_joined = walk->returned_joined;
    first->last_step = walk->explorer.steps + steps;
    walk->frame = index;
    return first;
}

bool run_frame(struct wake_walk *walk, const struct wake_path *first)
{
    const struct invocation *whole = explore(&walk->explorer, &first->path, &walk->search->budget);

    walk->frame_returned = whole->return_count;
    if (whole->return_count)
        walk->ended = whole->returned;
    return whole->returns || whole->unfinished;
}
