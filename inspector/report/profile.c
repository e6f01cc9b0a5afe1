#include "inspector/report/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/strings.h"
#include "inspector/report/labels.h"

enum { MOST_HOLDERS = 64, MOST_NOTES = 16, MOST_SPOTS = 3 * PROFILE_MOST_NODES };

void profile_deinit(struct profile *profile)
{
    arena_deinit(&profile->arena);
}

static const char *intern(struct profile *profile, const char *text)
{
    uint64_t key = hash_string(0, text);
    const char *copy = map_get(&profile->strings, key);

    if (text && !copy) {
        copy = arena_strdup(&profile->arena, text);
        map_put(&profile->arena, &profile->strings, key, copy);
    }
    return copy;
}

static void count(struct sample_count *tally, bool running)
{
    tally->all++;
    tally->running += running;
}

static struct profile_function *find_function(struct profile *profile,
                                              const struct report_frame *frame)
{
    const char *name = frame->function;
    char stand_in[256];

    if (!name) {
        snprintf(stand_in, sizeof stand_in, "[%s]",
                 frame->module ? path_base_name(frame->module) : "unknown");
        name = stand_in;
    }

    uint64_t key = hash_string(hash_string(hash_string(0, name), frame->file), frame->module);
    struct profile_function *function = map_get(&profile->functions_by_key, key);
    if (function)
        return function;
    function = arena_new(&profile->arena, struct profile_function);
    function->name = intern(profile, name);
    function->file = intern(profile, frame->file);
    function->module = intern(profile, frame->module);
    map_put(&profile->arena, &profile->functions_by_key, key, function);
    return *list_add(&profile->arena, &profile->functions, function);
}

static struct profile_node *add_node(struct profile *profile, const struct profile_node *caller)
{
    struct profile_node *node = arena_new(&profile->arena, struct profile_node);

    node->caller = caller;
    return *list_add(&profile->arena, &profile->nodes, node);
}

/* Null if it is new and there is no room, unless `always`. */
static struct profile_node *find_callee(struct profile *profile, const struct profile_node *caller,
                                        const struct report_frame *frame, bool always)
{
    uint64_t key = hash_word((uintptr_t)caller, frame->line);

    key = hash_string(hash_string(hash_string(key, frame->function), frame->file), frame->module);
    struct profile_node *node = map_get(&profile->nodes_by_key, key);
    if (node || (profile->nodes.count >= PROFILE_MOST_NODES && !always))
        return node;
    node = add_node(profile, caller);
    node->function = find_function(profile, frame);
    node->path = hash_string(caller->path, node->function->name);
    node->frame = (struct report_frame){ .function = node->function->name,
                                         .file = node->function->file,
                                         .module = node->function->module,
                                         .line = frame->line };
    map_put(&profile->arena, &profile->nodes_by_key, key, node);
    return node;
}

static const char *group_name(const char *name)
{
    return name && *name ? name : "[unnamed]";
}

const struct profile_group *profile_find_group(const struct profile *profile, const char *name)
{
    return map_get(&profile->groups_by_name, hash_string(0, group_name(name)));
}

static struct profile_group *take_group(struct profile *profile, const char *name)
{
    if (profile->groups.count >= PROFILE_MOST_NAMES && !profile_find_group(profile, name))
        name = PROFILE_OVERFLOW;

    uint64_t key = hash_string(0, group_name(name));
    struct profile_group *group = map_get(&profile->groups_by_name, key);
    if (group)
        return group;
    group = arena_new(&profile->arena, struct profile_group);
    group->name = intern(profile, group_name(name));
    group->root = add_node(profile, NULL);
    group->root->frame.function = group->name;
    group->root->path = key;
    map_put(&profile->arena, &profile->groups_by_name, key, group);
    return *list_add(&profile->arena, &profile->groups, group);
}

static uint64_t waiting(struct sample_count tally)
{
    return tally.all - tally.running;
}

/* The strings of `frame` must be interned. */
static struct profile_spot *count_spot(struct profile *profile, uint64_t key,
                                       const struct report_frame *frame, bool running)
{
    struct profile_spot *spot = map_get(&profile->spots, key);

    if (!spot) {
        spot = arena_new(&profile->arena, struct profile_spot);
        spot->frame = *frame;
        map_put(&profile->arena, &profile->spots, key, spot);
    }
    count(&spot->samples, running);
    return spot;
}

static void count_own(struct profile *profile, struct profile_group *group,
                      const struct profile_node *node, bool running)
{
    struct profile_function *function = node->function;
    uint64_t key = hash_word((uintptr_t)function, node->frame.line);
    const struct profile_spot *spot = count_spot(profile, key, &node->frame, running);

    count(&function->own, running);
    if (!function->hottest_running ||
        spot->samples.running > function->hottest_running->samples.running)
        function->hottest_running = spot;
    if (!function->hottest_waiting ||
        waiting(spot->samples) > waiting(function->hottest_waiting->samples))
        function->hottest_waiting = spot;

    spot = count_spot(profile, hash_word(key, (uintptr_t)group), &node->frame, running);
    if (!group->hottest || spot->samples.all > group->hottest->samples.all)
        group->hottest = spot;
}

static void add_stack(struct profile *profile, struct profile_group *group,
                      const struct report_stack *stack, bool running)
{
    struct profile_node *node = group->root, *own = NULL;
    size_t left = stack->frames.count;

    for (; left; left--) {
        const struct report_frame *frame = &stack->frames.items[left - 1];
        struct profile_node *callee = find_callee(profile, node, frame, false);
        if (!callee)
            break;
        node = callee;
        count(&node->total, running);
        node->recursive = node->function->last_sample == profile->samples.all;
        node->function->last_sample = profile->samples.all;
        own = frame->library ? own : node;
    }
    if (left || !stack->frames.count) {
        struct report_frame rest = { .function = left ? PROFILE_OVERFLOW : "[no stack]" };
        node = find_callee(profile, node, &rest, true);
        count(&node->total, running);
    }
    count(&node->self, running);
    count_own(profile, group, own ? own : node, running);
}

/* A thread of the report, as one that may hold a lock. */
struct bystander {
    const struct report_thread *thread;
    const struct report_stack *stack;
};

/* A holder, as one sample found it. */
struct sighting {
    const char *name, *function; /* null if unknown */
    bool inferred;
};

static struct sighting name_holder(const struct map *holders, const struct report_wait *wait,
                                   const struct report_holder *held)
{
    const struct bystander *known =
        map_get(holders, party_key(held->pid, held->tid ? held->tid : held->pid, held->task));
    struct sighting holder = { .inferred = held->confidence == CONFIDENCE_INFERRED };

    if (!held->alive || !known) {
        holder.name = held->alive ? "a thread that was not sampled" : "a thread that has exited";
        return holder;
    }
    holder.name = group_name(thread_name(known->thread));

    /* The lock is read after the stacks: a waiter may have got it in between. */
    const struct report_wait *own_wait = known->thread->wait;
    const struct report_frame *frame = stack_telling_frame(known->stack);
    if (frame && !(own_wait && wait->address && own_wait->address == wait->address))
        holder.function = frame->function;
    return holder;
}

static void count_holder_function(struct profile *profile, const struct profile_lock *lock,
                                  struct profile_holder *holder, const char *function)
{
    uint64_t key = hash_string(hash_word((uintptr_t)lock, holder - lock->holders.items), function);

    if (profile->spots.count >= MOST_SPOTS && !map_get(&profile->spots, key)) {
        holder->elsewhere_too = true;
        return;
    }

    const struct profile_spot *spot = count_spot(
        profile, key, &(struct report_frame){ .function = intern(profile, function) }, false);
    holder->elsewhere_too |= holder->hottest && holder->hottest != spot;
    if (!holder->hottest || spot->samples.all > holder->hottest->samples.all)
        holder->hottest = spot;
}

static void add_holder(struct profile *profile, struct profile_lock *lock, struct sighting seen)
{
    struct profile_holder *holder = NULL;

    list_each(known, &lock->holders)
        if ((known->name == seen.name || string_is(known->name, seen.name)) &&
            known->inferred == seen.inferred)
            holder = known;
    if (!holder && seen.name && lock->holders.count >= MOST_HOLDERS)
        return;
    if (!holder)
        holder = list_add(&profile->arena, &lock->holders,
                          (struct profile_holder){ .name = intern(profile, seen.name),
                                                   .inferred = seen.inferred });
    holder->samples++;
    if (seen.function)
        count_holder_function(profile, lock, holder, seen.function);
}

static void add_lock_wait(struct profile *profile, const struct map *holders,
                          const struct report_wait *wait)
{
    const char *name = wait_object(wait);

    if (profile->locks.count >= PROFILE_MOST_LOCKS &&
        !map_get(&profile->locks_by_name, hash_string(0, name)))
        name = PROFILE_OVERFLOW;

    struct profile_lock *lock = map_get(&profile->locks_by_name, hash_string(0, name));
    if (!lock) {
        lock = arena_new(&profile->arena, struct profile_lock);
        lock->description = intern(profile, name);
        map_put(&profile->arena, &profile->locks_by_name, hash_string(0, name), lock);
        list_add(&profile->arena, &profile->locks, lock);
    }
    lock->samples++;
    if (!wait->holders.count)
        add_holder(profile, lock, (struct sighting){ 0 });
    list_each(held, &wait->holders)
        add_holder(profile, lock, name_holder(holders, wait, held));
}

static void add_thread(struct profile *profile, const struct map *holders,
                       const struct report_process *process, const struct report_thread *thread)
{
    struct profile_group *group = take_group(profile, thread_name(thread));
    bool running = thread->state == 'R' && (!thread->wait || thread->wait->kind == WAIT_SPINLOCK);

    count(&profile->samples, running);
    count(&group->samples, running);
    group->present_threads++;
    group->most_threads = MAX(group->most_threads, group->present_threads);
    if (thread->wait && !running)
        group->waits[thread->wait->kind]++;
    if (thread->wait && wait_kind_is_lock(thread->wait->kind))
        add_lock_wait(profile, holders, thread->wait);
    add_stack(profile, group, &process->stacks.items[thread->stack], running);
}

static void add_notes(struct profile *profile, const struct string_list *notes)
{
    list_each(note, notes)
        if (profile->notes.count < MOST_NOTES && !map_get(&profile->strings, hash_string(0, *note)))
            list_add(&profile->arena, &profile->notes, intern(profile, *note));
}

static void note_skipped(struct profile *profile, const struct report *report)
{
    size_t count = report->skipped.count;

    if (count)
        list_add(&profile->arena, &profile->notes,
                 arena_printf(&profile->arena, "%zu process%s could not be sampled%s: %s", count,
                              count == 1 ? "" : "es", count == 1 ? "" : "; the first",
                              report->skipped.items->reason));
}

static void index_party(struct arena *arena, const struct report_process *process,
                        const struct report_thread *party, struct map *ret)
{
    struct bystander *bystander = arena_new(arena, struct bystander);

    *bystander = (struct bystander){ party, &process->stacks.items[party->stack] };
    map_put(arena, ret, party_key(process->pid, party->tid, party->task), bystander);
}

static void index_holders(struct arena *arena, const struct report *report, struct map *ret)
{
    list_each(process, &report->processes) {
        list_each(thread, &process->threads)
            index_party(arena, process, thread, ret);
        list_each(task, &process->tasks)
            index_party(arena, process, task, ret);
    }
}

/* A runtime's own parties matter only while they run. */
static bool is_counted(const struct report_thread *party)
{
    return party->state != 'Z' && (!party->housekeeping || party->state == 'R');
}

/* A task and the thread that it is on count once: as the task, if it has all that thread's stack.
 */
static void add_parties(struct profile *profile, const struct map *parties,
                        const struct report_process *process)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct map carried = { 0 };

    list_each(task, &process->tasks)
        if (task->tid)
            map_put(&scratch, &carried, task->tid, task);
    list_each(thread, &process->threads) {
        const struct report_thread *task = map_get(&carried, thread->tid);
        if (is_counted(thread))
            add_thread(profile, parties, process,
                       task && task->stack == thread->stack ? task : thread);
    }
    list_each(task, &process->tasks)
        if (!task->tid && is_counted(task))
            add_thread(profile, parties, process, task);
}

void profile_add(struct profile *profile, const struct report *report)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct map holders = { 0 };
    size_t processes = 0;

    index_holders(&scratch, report, &holders);
    list_each(group, &profile->groups)
        (*group)->present_threads = 0;
    list_each(process, &report->processes) {
        if (!process->target)
            continue;
        if (!profile->pid) {
            profile->pid = process->pid;
            list_each(word, &process->command)
                list_add(&profile->arena, &profile->command, intern(profile, *word));
        }
        add_notes(profile, &process->notes);
        add_parties(profile, &holders, process);
        processes++;
    }
    if (!profile->rounds)
        note_skipped(profile, report);
    profile->most_processes = MAX(profile->most_processes, processes);
    profile->longest_pause = MAX(profile->longest_pause, report->paused_seconds);
    profile->rounds++;
}

static int falling(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_groups(const void *a, const void *b)
{
    const struct profile_group *const *x = a, *const *y = b;
    int order = falling((*x)->samples.running, (*y)->samples.running);

    return order ? order : falling((*x)->samples.all, (*y)->samples.all);
}

static int compare_locks(const void *a, const void *b)
{
    const struct profile_lock *const *x = a, *const *y = b;

    return falling((*x)->samples, (*y)->samples);
}

static int compare_holders(const void *a, const void *b)
{
    const struct profile_holder *x = a, *y = b;

    return falling(x->samples, y->samples);
}

static void sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count)
        qsort(items, count, size, compare);
}

void profile_sort(struct profile *profile)
{
    sort(profile->groups.items, profile->groups.count, sizeof(void *), compare_groups);
    sort(profile->locks.items, profile->locks.count, sizeof(void *), compare_locks);
    list_each(lock, &profile->locks)
        sort((*lock)->holders.items, (*lock)->holders.count, sizeof(struct profile_holder),
             compare_holders);
}
