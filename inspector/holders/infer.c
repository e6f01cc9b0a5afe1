#include "inspector/holders/infer.h"

#include "inspector/model/resource.h"
#include "inspector/model/thread_stack.h"
#include "unwind/symbols/symbols.h"

enum {
    STEPS_PER_LOOK = 4 * 1000 * 1000,
    STEPS_PER_LOCK = 1000 * 1000,
    MOST_FRAMES_WALKED = 96,
    MOST_CANDIDATES = 8,
    FEW_THREADS = 64, /* up to this many, every one is walked */
    STACK_WORDS = 256,
};

enum strength { CLAIM_NONE, CLAIM_DOUBTFUL, CLAIM_CLEAR };

struct claim {
    enum strength strength;
    size_t frame;
    bool unsettled; /* with no claim: it will release some such lock, and which is unknown */
};

static bool is_walked(const struct thread *thread, const struct frames *frames, size_t index,
                      const struct ownerless_lock *lock)
{
    const struct frame *frame = &frames->items[index];
    /* In a deep recursion, two levels say all that the rest would. */
    bool repeats = index >= 2 && frame->registers.pc == frame[-1].registers.pc &&
                   frame->registers.pc == frame[-2].registers.pc;

    return !frame->signal_return && !repeats &&
           (!lock->module || thread_module(thread, index) == lock->module);
}

static uint64_t function_start(const struct thread *thread, const struct frame *frame)
{
    uint64_t start, end, code = frame_code_address(frame);

    return space_function_bounds(thread->process->space, code, &start, &end) ? start : code;
}

/*
 * Looks past the release of a hold that the thread is about to get, and corrects `outlook`.
 * Inlining can put the release of an older hold into the same frame; every path must then come to
 * it.
 */
static enum strength find_second_release(const struct thread_view *view, struct step_budget *budget,
                                         const struct frame *frame,
                                         const struct ownerless_lock *lock,
                                         struct pending_unlock *result)
{
    if (!result->releases && !result->acquires)
        return CLAIM_NONE;

    struct once_held later = walk_frame_once_held(view, frame, &lock->target, budget);
    result->releases |= later.gives_back;
    /* One that backs off and tries again, as std::lock does, may yet return with the lock. */
    result->returns |= later.gives_back && later.acquires_again;
    if (!later.releases_again || later.may_leave)
        return CLAIM_NONE;
    return later.acquires_again || frame->guessed ? CLAIM_DOUBTFUL : CLAIM_CLEAR;
}

/*
 * Goes outwards through the frames, as the thread will. An acquire that is still to come, or the
 * one that a waiter is in, takes the next release for itself.
 */
static struct claim find_claim(struct thread *thread, const struct ownerless_lock *lock, bool waits,
                               struct step_budget *budget)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    const struct frames *frames = &view.frames;
    enum {
        NOTHING,
        ACQUIRING,
        MAYBE_RELEASED
    } ahead = waits && !lock->waiter_keeps ? ACQUIRING : NOTHING;
    uint64_t released_in = 0;
    bool unsettled = false, may_acquire = false;

    for (size_t i = 0, walked = 0; i < frames->count && walked < MOST_FRAMES_WALKED; i++) {
        const struct frame *frame = &frames->items[i];
        if (frame->signal_return)
            ahead = NOTHING;
        if (!is_walked(thread, frames, i, lock))
            continue;
        walked++;
        struct pending_unlock result = walk_frame(&view, frame, &lock->target, budget);
        unsettled |= result.may_release;
        enum strength twice = ahead == ACQUIRING
                                  ? find_second_release(&view, budget, frame, lock, &result)
                                  : CLAIM_NONE;
        if (twice != CLAIM_NONE)
            return (struct claim){ twice, i, false };
        if (result.releases && ahead == ACQUIRING) {
            ahead = result.returns ? MAYBE_RELEASED : NOTHING;
            released_in = function_start(thread, frame);
        } else if (result.releases) {
            /* A function that may return with the lock can leave the release to its caller. */
            bool paired = ahead == MAYBE_RELEASED && function_start(thread, frame) != released_in;
            /* A guessed frame may be what is left of a call that has long returned. */
            bool doubtful = result.acquires || paired || frame->guessed || may_acquire;
            return (struct claim){ doubtful ? CLAIM_DOUBTFUL : CLAIM_CLEAR, i, false };
        } else if (!waits && (result.acquires_itself || (result.acquires && !result.returns))) {
            ahead = ACQUIRING;
        }
        /* The lock's address may be in one of the registers that a thread read in place lacks. */
        may_acquire |= !waits && result.may_acquire &&
                       !thread_has_registers(thread->snapshot, thread->process->arch);
    }
    return (struct claim){ CLAIM_NONE, 0, unsettled };
}

bool uses_word_as_lock(struct thread *thread, const struct lock_target *target,
                       struct step_budget *budget)
{
    enum { DEEPEST = 8 };
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    const struct frames *frames = &view.frames;
    bool taken = false;

    for (size_t i = 0; i < frames->count && i < DEEPEST; i++) {
        if (taken) {
            struct pending_unlock next = walk_frame(&view, &frames->items[i], target, budget);
            if (next.releases || !next.returns)
                return next.releases && !next.acquires;
        } else {
            struct once_free next = walk_frame_once_free(&view, &frames->items[i], target, budget);
            if (next.releases || !next.returns)
                return next.releases;
            taken = next.takes;
        }
    }
    return false;
}

const struct thread *find_releaser(struct resource *resource, const struct lock_target *target,
                                   struct step_budget *budget)
{
    const struct ownerless_lock lock = { .target = *target };
    struct scene *scene = resource->process->scene;
    struct map asked = { 0 };

    list_each(item, &resource->process->threads) {
        struct thread *thread = *item;
        if (budget->left-- <= 0)
            break;
        if (thread->wait.resource == resource || map_get(&asked, thread->stack->hash))
            continue;
        map_put(&scene->arena, &asked, thread->stack->hash, thread);
        if (find_claim(thread, &lock, false, budget).strength == CLAIM_CLEAR)
            return thread;
    }
    return NULL;
}

/* Which threads keep which addresses in their registers or near the top of their stacks. */
struct mentions {
    struct map by_block; /* of LOCK_OFFSET_LIMIT bytes */
    struct map by_address;
    struct thread_list representatives; /* a thread for each distinct stack */
};

static void add_mention(struct arena *arena, struct map *map, uint64_t key, struct thread *thread)
{
    struct thread_list *list = map_get(map, key);

    if (list && (!list->count || list->items[list->count - 1] != thread))
        list_add(arena, list, thread);
}

static void note_word(struct mentions *mentions, struct thread *thread, uint64_t word)
{
    struct arena *arena = &thread->process->scene->arena;

    add_mention(arena, &mentions->by_block, word / LOCK_OFFSET_LIMIT, thread);
    add_mention(arena, &mentions->by_address, word, thread);
}

static void note_mentions(struct mentions *mentions, struct thread *thread)
{
    struct process *process = thread->process;
    const struct registers *registers = &thread->snapshot->registers;
    uint64_t sp = registers->value[process->arch->stack_pointer], word;

    struct memory memory = thread_memory(thread);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (register_known(registers, number) && (process->arch->callee_saved >> number & 1))
            note_word(mentions, thread, registers->value[number]);
    for (size_t i = 0; i < STACK_WORDS && memory_read_u64(&memory, sp + 8 * i, &word); i++)
        note_word(mentions, thread, word);
}

static void watch_for(struct arena *arena, struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        map_put(arena, map, key, arena_new(arena, struct thread_list));
}

/* One pass over the threads serves all of a process's locks, which keeps the work linear. */
static struct mentions find_mentions(struct process *process)
{
    struct arena *arena = &process->scene->arena;
    struct mentions mentions = { 0 };
    struct map stacks = { 0 };

    list_each(item, &process->scene->resources) {
        const struct ownerless_lock *lock = (*item)->ownerless;
        if (!lock || (*item)->process != process)
            continue;
        watch_for(arena, &mentions.by_address, lock->target.object);
        watch_for(arena, &mentions.by_block, lock->target.word / LOCK_OFFSET_LIMIT);
        watch_for(arena, &mentions.by_block, lock->target.word / LOCK_OFFSET_LIMIT - 1);
    }
    list_each(item, &process->threads) {
        struct thread *thread = *item;
        uint64_t key = hash_word(thread->stack->hash, !thread->wait.resource);
        if (!thread->stack->count)
            continue;
        note_mentions(&mentions, thread);
        if (process->threads.count <= FEW_THREADS || !map_get(&stacks, key))
            list_add(arena, &mentions.representatives, thread);
        map_put(arena, &stacks, key, thread);
    }
    return mentions;
}

struct holder_search {
    struct resource *resource;
    struct arena *arena;
    struct step_budget *budget;
    struct map asked;
    struct holder_list clear, doubtful;
    bool runner_may_hold;
};

static struct holder releasing_holder(const struct thread *thread, size_t frame)
{
    struct holder holder = inferred_holder(thread, "releases this lock next");

    holder.frame = (struct frame_reference){ REFERS_TO_NATIVE, frame };
    return holder;
}

static void ask(struct holder_search *search, struct thread *thread, bool waiters)
{
    bool waits =
        thread->wait.resource && thread->wait.resource->address == search->resource->address;
    /* Waiters with equal stacks, the lock in them and all, would each give the same answer. */
    uint64_t key = waits && search->resource->waiters.count > FEW_THREADS ? thread->stack->hash
                                                                          : (uint64_t)thread->tid;

    if (waits != waiters || map_get(&search->asked, key))
        return;
    map_put(search->arena, &search->asked, key, thread);

    struct claim claim = find_claim(thread, search->resource->ownerless, waits, search->budget);
    search->runner_may_hold |= claim.unsettled && (thread->snapshot->running || thread->wait.timed);
    if (claim.strength != CLAIM_NONE)
        list_add(search->arena, claim.strength == CLAIM_CLEAR ? &search->clear : &search->doubtful,
                 releasing_holder(thread, claim.frame));
}

static void ask_all(struct holder_search *search, const struct thread_list *threads, bool waiters)
{
    list_each(thread, threads)
        if (search->budget->left > 0)
            ask(search, *thread, waiters);
}

static void ask_everyone_likely(struct holder_search *search, const struct mentions *mentions,
                                bool waiters)
{
    const struct lock_target *target = &search->resource->ownerless->target;

    ask_all(search, map_get(&mentions->by_address, target->object), waiters);
    /* Among many threads, one that has the very address and will release it is evidence enough. */
    if (search->resource->process->threads.count > FEW_THREADS &&
        search->clear.count == search->resource->ownerless->holds && search->clear.count)
        return;
    ask_all(search, map_get(&mentions->by_block, target->word / LOCK_OFFSET_LIMIT), waiters);
    ask_all(search, map_get(&mentions->by_block, target->word / LOCK_OFFSET_LIMIT - 1), waiters);
    ask_all(search, &mentions->representatives, waiters);
}

/* A handler that wants a lock of the very code that it interrupted waits for its own thread. */
static bool blame_interrupted_code(struct resource *resource)
{
    enum { DEEPEST = 12 };
    struct process *process = resource->process;
    struct holder_list found = { 0 };

    list_each(item, &resource->waiters) {
        struct thread *thread = *item;
        int signal = stack_signal_frame(thread->stack);
        int inside = signal == NO_FRAME || !resource->ownerless->subsystem
                         ? NO_FRAME
                         : stack_find(&process->stacks, process->space, thread->stack, signal,
                                      signal + DEEPEST, resource->ownerless->subsystem);
        if (inside != NO_FRAME)
            list_add(&process->scene->arena, &found,
                     inferred_holder(thread, arena_printf(&process->scene->arena,
                                                          "the signal interrupted it in %s",
                                                          thread_function(thread, inside))));
    }
    if (found.count == 1)
        resource->analysis.holders = found;
    return found.count == 1;
}

static bool never_had_threads(struct process *process)
{
    struct symbol flag;
    uint64_t value;

    return process->runtimes.libc_module &&
           module_find_export(process->runtimes.libc_module, "__libc_single_threaded", &flag) &&
           memory_read_sized(&process->memory, flag.address, 1, &value) && value;
}

/* A private lock that all of a process's threads wait for can be released by nobody. */
static bool blame_by_elimination(struct resource *resource)
{
    struct process *process = resource->process;

    if (resource->ownerless->shared || resource->waiters.count != process->threads.count)
        return false;
    if (never_had_threads(process))
        resource_add_holder(resource, inferred_holder(resource->waiters.items[0],
                                                      "the process has never had another thread"));
    else if (process->snapshot->forked_without_exec && process->threads.count == 1)
        resource_add_holder(
            resource, (struct holder){ .evidence = "it was locked when the process forked, and "
                                                   "only the forking thread lives on in a child" });
    resource->analysis.lost_in_fork =
        resource->analysis.holders.count && !resource->analysis.holders.items[0].alive;
    return resource->analysis.holders.count > 0;
}

static void list_mentioners(struct resource *resource, const struct thread_list *threads)
{
    list_each(thread, threads)
        if ((*thread)->wait.resource != resource &&
            threads->count <= MOST_CANDIDATES + resource->waiters.count)
            list_add(&resource->process->scene->arena, &resource->analysis.candidates,
                     inferred_holder(*thread,
                                     "it has the lock's address in a register or on its stack"));
}

static bool has_unread_runner(const struct process *process)
{
    list_each(thread, &process->threads)
        if ((*thread)->snapshot->running && !(*thread)->stack->count && !(*thread)->helper &&
            thread_is_alive(*thread))
            return true;
    return false;
}

static void infer(struct resource *resource, const struct mentions *mentions,
                  struct step_budget *budget)
{
    struct scene *scene = resource->process->scene;
    const struct ownerless_lock *lock = resource->ownerless;
    struct holder_search search = { .resource = resource,
                                    .arena = &scene->arena,
                                    .budget = budget };
    struct resource_analysis *analysis = &resource->analysis;

    ask_everyone_likely(&search, mentions, false);
    if (!lock->holds || search.clear.count < lock->holds)
        ask_everyone_likely(&search, mentions, true);

    if (budget->left <= 0) {
        analysis->candidates = search.clear;
        analysis->holder_note = "the lock records no owner, and the search for one ran out of time";
    } else if (search.clear.count && !lock->module &&
               (search.runner_may_hold || has_unread_runner(resource->process))) {
        /* A lock with a `module` is held only inside it, so a thread that stands there has it. */
        analysis->candidates = search.clear;
        analysis->holder_note =
            "the lock records no owner, and a running thread could not be ruled out";
        resource->analysis.holder_doubted = !lock->holds || search.clear.count <= lock->holds;
    } else if (search.clear.count && (!lock->holds || search.clear.count <= lock->holds)) {
        analysis->holders = search.clear;
        if (search.clear.count < lock->holds)
            analysis->holder_note = "not all of its readers were found";
    } else if (search.clear.count || search.doubtful.count) {
        analysis->candidates = search.clear.count ? search.clear : search.doubtful;
        analysis->holder_note =
            "the lock records no owner, and the code does not settle who has it";
    } else if (!blame_interrupted_code(resource) && !blame_by_elimination(resource)) {
        list_mentioners(resource, map_get(&mentions->by_address, lock->target.object));
        analysis->holder_note =
            "the lock records no owner, and no thread is on its way to release it";
    }
}

void infer_holders(struct scene *scene)
{
    int64_t left = STEPS_PER_LOOK;
    struct map by_process = { 0 };

    list_each(item, &scene->resources) {
        struct resource *resource = *item;
        if (!resource->ownerless)
            continue;
        struct mentions *mentions = map_get(&by_process, resource->process->snapshot->pid);
        if (!mentions) {
            mentions = arena_new(&scene->arena, struct mentions);
            *mentions = find_mentions(resource->process);
            map_put(&scene->arena, &by_process, resource->process->snapshot->pid, mentions);
        }
        int64_t granted = left < STEPS_PER_LOCK ? left : STEPS_PER_LOCK;
        struct step_budget budget = { granted };
        infer(resource, mentions, &budget);
        left -= granted - budget.left;
    }
}
