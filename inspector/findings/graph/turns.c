#include "inspector/findings/graph/turns.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/strings.h"
#include "inspector/holders/code/callee.h"
#include "inspector/model/tasks.h"
#include "inspector/model/thread_stack.h"
#include "inspector/runtimes/libc/libc.h"
#include "unwind/symbols/symbols.h"

/* Rust without optimisation has the most frames around a lock or a channel: about ten. */
enum { DEEPEST = 24 };

/* Code as a place in a file, so that it compares between processes. */
struct code_site {
    uint64_t file, function, call;
};

struct code_addresses LIST_OF(uint64_t);

/* False for a frame whose function is not known. */
static bool find_site(const struct thread *thread, size_t index, struct code_site *ret)
{
    struct space *space = thread->process->space;
    uint64_t code = thread->stack->frames[index].code, start, end;
    const struct mapping *mapping = space_mapping_at(space, code);

    if (!mapping || !space_function_bounds(space, code, &start, &end))
        return false;
    uint64_t base = mapping->start - mapping->offset;
    *ret =
        (struct code_site){ hash_word(mapping->device, mapping->inode), start - base, code - base };
    return true;
}

/* Whether the frame may be a wrapper that only takes the lock for the frame at `user`. */
static bool may_be_wrapper(const struct thread *waiter, size_t index, size_t user)
{
    const char *name = thread_function(waiter, index);

    return !name || thread_module(waiter, index) != thread_module(waiter, user) ||
           string_matches(name, "*lock* *Lock* *mutex* *Mutex* *futex* *acquire* syscall");
}

/* Where control can go after the instruction at `pc`. False for a jump whose target is unknown. */
static bool add_successors(struct process *process, uint64_t pc, struct code_addresses *ret)
{
    struct arena *arena = &process->scene->arena;
    const struct instruction *instruction = code_reader_get(&process->code, pc);

    if (!instruction)
        return true;
    const struct operation *last =
        instruction->count ? &instruction->operations[instruction->count - 1] : NULL;
    unsigned kind = last ? last->kind : OP_MOVE;
    bool direct = last && last->a.slot == REGISTER_NONE;
    bool jumps = kind == OP_JUMP || kind == OP_JUMP_ZERO || kind == OP_JUMP_NONZERO;

    if (jumps && direct)
        list_add(arena, ret, (uint64_t)last->a.offset);
    if (kind != OP_RETURN && kind != OP_TRAP &&
        !(kind == OP_JUMP && last->condition == IF_ALWAYS) &&
        !(kind == OP_CALL && direct && !find_callee(process, last->a.offset)->returns))
        list_add(arena, ret, pc + instruction->length);
    return !jumps || direct;
}

/* Whether the code can get from one address to the other without returning. True if unsure. */
static bool may_lead_to(struct process *process, uint64_t from, uint64_t to)
{
    enum { MOST_INSTRUCTIONS = 4096 };
    struct arena *arena = &process->scene->arena;
    struct code_addresses pending = { 0 };
    struct map seen = { 0 };

    list_add(arena, &pending, from);
    for (size_t i = 0; i < pending.count; i++) {
        uint64_t pc = pending.items[i];
        if (map_get(&seen, pc))
            continue;
        map_put(arena, &seen, pc, process);
        if (pc == to || seen.count > MOST_INSTRUCTIONS || !add_successors(process, pc, &pending))
            return true;
    }
    return false;
}

/* How many innermost frames the two have in common: a futex wrapper that all waits go through. */
static size_t common_depth(const struct stack *a, const struct stack *b)
{
    size_t depth = 0;

    while (depth < MIN(a->count, b->count) && a->frames[depth].pc == b->frames[depth].pc)
        depth++;
    return depth;
}

/* The holder's frame of the function in which the waiter asks for the lock; or NO_FRAME. */
static int find_shared_frame(const struct thread *waiter, const struct thread *holder)
{
    size_t first = MAX(thread_libc_depth(waiter), common_depth(waiter->stack, holder->stack));
    struct code_site asks, holds;

    for (size_t i = first; i < MIN(waiter->stack->count, DEEPEST); i++) {
        if (!find_site(waiter, i, &asks))
            continue;
        for (size_t j = thread_libc_depth(holder); j < MIN(holder->stack->count, DEEPEST); j++) {
            if (!find_site(holder, j, &holds) || holds.file != asks.file ||
                holds.function != asks.function)
                continue;
            /* From one call, as in a pool's loop, the two have gone on to different jobs. */
            bool shared = holds.call != asks.call;
            for (size_t inner = 0; inner < i; inner++)
                shared &= may_be_wrapper(waiter, inner, i);
            uint64_t from = waiter->stack->frames[i].pc;
            return shared && may_lead_to(waiter->process, from, from + holds.call - asks.call)
                       ? (int)j
                       : NO_FRAME;
        }
    }
    return NO_FRAME;
}

/*
 * Rust links in the code that starts a thread and receives from a channel, so stripping leaves it
 * nameless. Between libc and a thread's closure are thread_start, a shim and a backtrace marker.
 * That code looks up a function of glibc by name, which is how it is known.
 */
static bool is_in_stripped_rust_closure(const struct thread *thread, size_t index)
{
    enum { STARTING_FRAMES = 3 };
    struct module *module = thread_module(thread, index);
    size_t outer = 0;

    while (thread_module(thread, index + outer + 1) == module && outer <= STARTING_FRAMES)
        outer++;
    return module && outer <= STARTING_FRAMES && !thread_function(thread, index) &&
           wait_traits[thread->wait.resource->kind].awaits_wakeup &&
           module_has_string(module, "__pthread_get_minstack");
}

/* A thread that waits in the function that it was started with has no job in hand. */
static bool is_outermost(const struct thread *thread, size_t index)
{
    if (is_in_stripped_rust_closure(thread, index))
        return true;
    for (size_t i = index + 1; i < thread->stack->count; i++) {
        const struct module *module = thread_module(thread, i);
        const char *name = thread_function(thread, i);
        bool starts_threads =
            string_matches(
                name, "_start main start_thread *clone* __libc_start* std::* core::* "
                      "<std::* <core::* __rust_try *FnOnce* *std::thread::* *std::__invoke*") ||
            (module != thread_module(thread, index) &&
             (!name || module_is_libc(thread->process, module) ||
              string_matches(name, "execute_native_thread_routine*")));
        if (!starts_threads)
            return false;
    }
    return true;
}

/* The workers of a forking server have one socket between them, in whatever language it is. */
static bool shares_socket(const struct process *waiter, const struct resource *input)
{
    struct host *host = waiter->scene->host;
    const struct descriptor *own =
        input->socket && waiter != input->process
            ? host->descriptor(host, waiter->snapshot, input->socket->number)
            : NULL;

    /* A socket that is standard input may be inherited by any process. */
    return own && own->number > STDERR_FILENO && own->type == DESCRIPTOR_SOCKET &&
           own->inode == input->socket->inode;
}

/* Whether the holder reads, and has the function of the waiter's frame `index` on its stack. */
static bool reads_in_function(const struct thread *holder, const struct thread *waiter,
                              size_t index)
{
    struct code_site asks, holds;

    if (holder->snapshot->call.kind != CALL_READ || index >= waiter->stack->count ||
        !find_site(waiter, index, &asks))
        return false;
    for (size_t i = 0; i < MIN(holder->stack->count, DEEPEST); i++)
        if (find_site(holder, i, &holds) && holds.file == asks.file &&
            holds.function == asks.function)
            return true;
    return false;
}

/* Whether both are in one function that reads a stream, such as fgets or Python's readline. */
static bool reads_same_stream(const struct thread *waiter, const struct thread *holder)
{
    size_t libc_depth = thread_libc_depth(waiter), helpers = waiter->wait.resource->stream_helpers;

    /* The call may have been moved to a cold part of the method, which is one more frame. */
    if (helpers)
        return reads_in_function(holder, waiter, libc_depth + helpers) ||
               reads_in_function(holder, waiter, libc_depth + helpers + 1);
    /* After a tail call into libc, its outermost frame is the one that started the thread. */
    return libc_depth && libc_depth < waiter->stack->count &&
           !thread_has_frame(waiter, libc_depth, "__libc_start_main") &&
           reads_in_function(holder, waiter, libc_depth - 1);
}

/* The user's innermost frame, from `index` outwards; or null. */
static const struct managed_frame *own_managed_frame(const struct thread *thread, size_t index)
{
    for (; index < thread->managed->frames.count; index++)
        if (!thread->managed->frames.items[index].library)
            return &thread->managed->frames.items[index];
    return NULL;
}

/* For a holder that awaits work: they take turns if it is in the function that the waiter is in. */
static enum turns judge_by_function(const struct thread *waiter, const struct thread *holder)
{
    const struct managed_frame *asks = own_managed_frame(waiter, 0);

    if (asks)
        list_each(frame, &holder->managed->frames)
            if (string_is(frame->function, asks->function) && string_is(frame->file, asks->file))
                return TURNS_IDLE;
    return TURNS_NONE;
}

/* They may take turns if the holder took the lock on the line on which the waiter asks for it. */
static enum turns judge_by_line(const struct thread *waiter, const struct thread *holder,
                                const struct holder *evidence)
{
    const struct managed_frame *asks = own_managed_frame(waiter, 0);
    const struct managed_frame *holds = own_managed_frame(holder, evidence->frame.index);

    if (!asks || !holds || asks->line != evidence->site.line ||
        !string_is(asks->file, evidence->site.file))
        return TURNS_NONE;
    if (holder->wait.resource->serves_clients || holder->wait.purpose == AWAITS_WORK)
        return TURNS_IDLE;
    /* An event loop's tasks are mostly started for one job each. */
    if (holder->task && holder->task->facts.needs_its_thread)
        return TURNS_MAYBE;
    /* As in is_outermost. */
    return own_managed_frame(holder, holds - holder->managed->frames.items + 1) ? TURNS_MAYBE
                                                                                : TURNS_IDLE;
}

static enum turns judge_managed_waiter(const struct thread *waiter, const struct thread *holder)
{
    const struct holder *evidence = waiter->wait.resource->analysis.holders.items;

    if (!waiter->managed || !holder->managed || holder->wait.purpose == AWAITS_RESULT)
        return TURNS_NONE;
    if (holder->wait.purpose == AWAITS_WORK && judge_by_function(waiter, holder) == TURNS_IDLE)
        return TURNS_IDLE;
    return evidence->frame.kind == REFERS_TO_MANAGED ? judge_by_line(waiter, holder, evidence)
                                                     : TURNS_NONE;
}

static enum turns judge_waiter(const struct thread *waiter, const struct thread *holder)
{
    struct module *caller = thread_module(waiter, thread_libc_depth(waiter));
    bool serves_clients = holder->wait.resource->serves_clients;

    if (reads_same_stream(waiter, holder))
        return TURNS_IDLE;
    /* An interpreter's native frames are the same whatever its program does. */
    if (process_classify_frame(waiter->process, caller, NULL) == FRAME_INTERPRETER ||
        waiter->wait.resource->analysis.holders.items->frame.kind == REFERS_TO_MANAGED) {
        if (serves_clients && waiter->process == holder->process)
            return TURNS_IDLE;
        return judge_managed_waiter(waiter, holder);
    }

    int frame = find_shared_frame(waiter, holder);
    if (frame == NO_FRAME)
        return TURNS_NONE;
    return serves_clients || is_outermost(holder, frame) ? TURNS_IDLE : TURNS_MAYBE;
}

enum turns judge_turns(const struct resource *lock, const struct thread *holder)
{
    const struct resource *input = holder->wait.resource;
    enum turns turns = TURNS_IDLE;
    struct map compared = { 0 };

    if (!input || !wait_traits[lock->kind].may_guard_input || thread_is_suspended(holder->snapshot))
        return TURNS_NONE;
    if (!input->reads_input && !wait_traits[input->kind].awaits_wakeup)
        return TURNS_NONE;

    if (shares_socket(lock->process, input))
        return TURNS_IDLE;

    list_each(waiter, &lock->waiters) {
        if (turns == TURNS_NONE || map_get(&compared, thread_stack_key(*waiter)))
            continue;
        map_put(&lock->process->scene->arena, &compared, thread_stack_key(*waiter), *waiter);
        enum turns own = judge_waiter(*waiter, holder);
        turns = MIN(turns, own);
    }
    return turns;
}
