#include "ui/formats/layout/overview.h"

#include <stdlib.h>

#include "base/strings.h"
#include "inspector/report/labels.h"
#include "ui/formats/layout/grouping.h"

static uint64_t id_key(const struct report *report, uint64_t id)
{
    return hash_word((uintptr_t)report, id);
}

struct node *overview_party(const struct overview *overview, const struct report *report,
                            uint64_t key)
{
    return map_get(&overview->threads, id_key(report, key));
}

struct node *overview_process(const struct overview *overview, const struct report *report,
                              pid_t pid)
{
    return map_get(&overview->processes, id_key(report, pid));
}

struct node *overview_holder(const struct overview *overview, const struct node *waiter,
                             const struct report_holder *holder)
{
    if (!holder->alive)
        return NULL;
    if (!holder_is_process(holder))
        return overview_party(overview, waiter->report,
                              party_key(holder->pid, holder->tid, holder->task));

    if (waiter->role == ROLE_CULPRIT) {
        const struct node_list *cycle = &waiter->cause->culprits;
        size_t next = waiter->position - cycle->items[0]->position + 1;
        if (cycle->items[next % cycle->count]->process->pid == holder->pid)
            return cycle->items[next % cycle->count];
    }
    return overview_process(overview, waiter->report, holder->pid);
}

bool node_awaits_ranks(const struct node *node)
{
    return node->place->in_mpi && node->cause && node->cause->finding->kind == VERDICT_SPINNING;
}

bool node_is_blamed(const struct node *node)
{
    return node->role == ROLE_CULPRIT && finding_blames(node->cause->finding) &&
           !node_awaits_ranks(node);
}

const char *node_title(const struct node *node)
{
    return node->thread->tid == node->process->pid ? process_title(node->process) : NULL;
}

uint64_t node_wait_key(const struct node *node)
{
    const struct report_wait *wait = node->thread->wait;

    if (!wait)
        return 0;

    uint64_t key = hash_word(hash_string((uintptr_t)node->report, wait_object(wait)), wait->timed);
    key = hash_string(key, wait->detail);
    /* Many objects are "self->lock". Only a name that is a file's is the same in any mapping. */
    if (!string_starts_with(wait->name, "/"))
        key = hash_word(key, wait->address);
    list_each(holder, &wait->holders)
        key = hash_word(hash_word(key, (uint64_t)holder->pid),
                        party_key(holder->pid, holder->tid, holder->task));
    list_each(waker, &wait->wakers)
        key = hash_word(key, party_key(waker->pid, waker->tid, waker->task));
    return key;
}

/* What equal frames share on any host: a source line, or else an offset in a file. */
static uint64_t hash_frames(uint64_t key, const struct report_stack *stack, size_t first)
{
    for (size_t i = first; i < stack->frames.count; i++) {
        const struct report_frame *frame = &stack->frames.items[i];
        key = hash_string(hash_word(key, frame->guessed), frame->function);
        key = hash_string(key, frame->module ? path_base_name(frame->module) : NULL);
        if (frame->function && frame->file && frame->line)
            key = hash_word(hash_string(key, path_base_name(frame->file)), (uint64_t)frame->line);
        else if (frame->module)
            key = hash_word(key, frame->offset);
        else if (frame->language && frame->file)
            key = hash_string(key, frame->file);
        else if (!frame->function)
            key = hash_word(key, frame->pc);
    }
    return key;
}

static struct code_place *find_place(struct overview *overview, struct map *places,
                                     const struct report_stack *stack)
{
    const struct report_frame *own = stack_own_frame(stack);
    size_t depth = own ? (size_t)(own - stack->frames.items) : 0;
    uint64_t key = hash_frames(hash_string(0, depth ? own[-1].function : NULL), stack, depth);

    if (depth && !own[-1].function && own[-1].module && string_is(own[-1].module, own->module))
        key = hash_word(key, own[-1].offset);

    struct code_place *place = map_get(places, key);

    if (!place) {
        place = arena_new(&overview->arena, struct code_place);
        place->own = own;
        place->in_mpi = stack_mpi_call(stack);
        map_put(&overview->arena, places, key, place);
    }
    return place;
}

/* A task with its thread's stack takes over that thread's node, so that the stack is shown once. */
static bool replace_carrier(struct overview *overview, const struct report *report,
                            const struct report_process *process, const struct report_thread *task)
{
    struct node *node =
        task->tid ? overview_party(overview, report, party_key(process->pid, task->tid, 0)) : NULL;

    if (!node || node->thread->task)
        return false;
    node->carries_task = node->thread->stack != task->stack;
    if (node->carries_task)
        return false;

    struct report_thread *both = arena_copy(&overview->arena, task, sizeof *task);
    both->system_call = node->thread->system_call;
    both->kernel_frames = node->thread->kernel_frames;
    node->thread = both;
    map_put(&overview->arena, &overview->threads, id_key(report, node_key(node)), node);
    return true;
}

static void add_process(struct overview *overview, struct map *places, const struct report *report,
                        const struct report_process *process)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct node *by_stack = arena_array(&scratch, process->stacks.count, struct node);

    for (size_t i = 0, threads = process->threads.count; i < threads + process->tasks.count; i++) {
        const struct report_thread *thread =
            i < threads ? &process->threads.items[i] : &process->tasks.items[i - threads];
        if (i >= threads && replace_carrier(overview, report, process, thread))
            continue;
        struct node *like = &by_stack[thread->stack];
        if (!like->stack) {
            const struct report_stack *stack = &process->stacks.items[thread->stack];
            *like = (struct node){ .report = report,
                                   .process = process,
                                   .stack = stack,
                                   .stack_key = hash_frames(hash_string(0, stack->end), stack, 0),
                                   .place = find_place(overview, places, stack),
                                   .role = ROLE_OTHER };
            like->place->process_count += like->place->last_counted != process;
            like->place->last_counted = process;
        }
        like->thread = thread;

        const struct node *node = list_add(&overview->arena, &overview->nodes, *like);
        map_put(&overview->arena, &overview->threads, id_key(report, node_key(node)), node);
        if (!i)
            map_put(&overview->arena, &overview->processes, id_key(report, process->pid), node);
    }
}

static void add_nodes(struct overview *overview)
{
    struct map places = { 0 };
    struct map hosts = { 0 };
    struct map ranks = { 0 };

    /* All the room is taken first, since the maps point into it. */
    for (size_t i = 0; i < overview->report_count; i++)
        list_each(process, &overview->reports[i].processes)
            overview->nodes.capacity += process->threads.count + process->tasks.count;
    overview->nodes.items = arena_array(&overview->arena, overview->nodes.capacity, struct node);

    for (size_t i = 0; i < overview->report_count; i++) {
        const struct report *report = &overview->reports[i];
        list_each(process, &report->processes) {
            add_process(overview, &places, report, process);
            overview->thread_count += process->threads.count;
            overview->task_count += process->tasks.count;
            if (process->rank >= 0)
                map_put(&overview->arena, &ranks, process->rank, process);
        }
        map_put(&overview->arena, &hosts, hash_string(0, report->host), report);
        overview->host_unknown |= !report->host;
        overview->process_count += report->processes.count;
        overview->has_leads |= report->leads.count > 0;
        if (report->verdict > overview->verdict)
            overview->verdict = report->verdict;
    }
    overview->host_count = hosts.count;
    overview->rank_count = ranks.count;
}

static void mark_namesakes(struct overview *overview)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct map firsts = { 0 };

    list_each(node, &overview->nodes) {
        uint64_t key = hash_string(0, thread_name(node->thread));
        struct node *first = map_get(&firsts, key);
        if (first)
            first->has_namesake = node->has_namesake = true;
        else
            map_put(&scratch, &firsts, key, node);
    }
}

static void assign_role(struct overview *overview, struct cause *cause, enum role role,
                        size_t *position)
{
    const struct report_finding *finding = cause->finding;
    bool blame = role == ROLE_CULPRIT;
    struct party_keys keys =
        blame ? merge_parties(&overview->arena, &finding->threads, &finding->tasks)
              : merge_parties(&overview->arena, &finding->blocked, &finding->blocked_tasks);

    list_each(key, &keys) {
        struct node *node = overview_party(overview, cause->report, *key);
        if (!node)
            continue;
        if (!cause->process)
            cause->process = node->process;
        if (!verdict_is_hang(cause->finding->kind) && !cause->finding->lead)
            continue;
        list_add(&overview->arena, blame ? &cause->culprits : &cause->victims, node);
        ++*position;
        if (node->role != ROLE_OTHER)
            continue;
        node->role = role;
        node->cause = cause;
        node->position = *position;

        pid_t pid = node->process->pid;
        if (blame && overview_process(overview, cause->report, pid)->role != ROLE_CULPRIT)
            map_put(&overview->arena, &overview->processes, id_key(cause->report, pid), node);
    }
}

/* A finding's shape is its kind and the places of its threads. */
struct shapes {
    struct map firsts, counts;
};

/* Two findings of one shape in the same `scope` are different ones, so each gets its own key. */
static uint64_t number_shape(struct arena *arena, struct map *counts, uint64_t shape,
                             const void *scope)
{
    uint64_t key = hash_word(shape, (uintptr_t)scope);
    size_t *seen = map_get(counts, key);

    if (!seen)
        map_put(arena, counts, key, seen = arena_new(arena, size_t));
    return hash_word(shape, ++*seen);
}

/* Lets the first process that has a finding of this shape stand for the others. */
static void keep_cause(struct overview *overview, struct shapes *shapes, struct cause *cause)
{
    struct node *speaker = NULL;
    uint64_t key = hash_word(cause->finding->kind, cause->finding->lead);

    list_each(node, cause->culprits.count ? &cause->culprits : &cause->victims) {
        key = hash_word(key, (uintptr_t)(*node)->place);
        speaker = speaker ? speaker : *node;
    }
    if (!speaker && cause->report->processes.count)
        speaker = overview_process(overview, cause->report, cause->report->processes.items->pid);

    if (!speaker || !node_awaits_ranks(speaker)) {
        bool merges = overview->report_count > 1 && speaker;
        key = number_shape(&overview->arena, &shapes->counts, key,
                           merges ? (const void *)speaker->process : cause->report);
    }

    struct cause *first = map_get(&shapes->firsts, key);
    cause->repeated = first;
    if (!cause->repeated) {
        first = cause;
        map_put(&overview->arena, &shapes->firsts, key, cause);
        list_add(&overview->arena, &overview->causes, cause);
    }
    if (speaker)
        list_add(&overview->arena, &first->repeats, speaker);
}

static void add_causes(struct overview *overview, struct shapes *shapes,
                       const struct report *report, const struct finding_list *findings,
                       size_t *position)
{
    struct cause *causes = arena_array(&overview->arena, findings->count, struct cause);

    for (size_t i = 0; i < findings->count; i++) {
        causes[i] = (struct cause){ .report = report, .finding = &findings->items[i] };
        assign_role(overview, &causes[i], ROLE_CULPRIT, position);
    }
    for (size_t i = 0; i < findings->count; i++) {
        assign_role(overview, &causes[i], ROLE_VICTIM, position);
        keep_cause(overview, shapes, &causes[i]);
    }
}

/* A lead comes after every hang, and before `asleep`. */
static int cause_rank(const struct cause *cause)
{
    return cause->finding->lead ? 2 * VERDICT_ASLEEP + 1 : 2 * (int)cause->finding->kind;
}

static int compare_causes(const void *left, const void *right)
{
    const struct cause *a = *(const struct cause *const *)left;
    const struct cause *b = *(const struct cause *const *)right;

    if (cause_rank(a) != cause_rank(b))
        return COMPARE(cause_rank(b), cause_rank(a));
    if (a->report == b->report)
        return COMPARE(a->finding, b->finding);
    return COMPARE(a->report, b->report);
}

void overview_init(struct overview *overview, const struct report *reports, size_t count)
{
    struct shapes shapes = { 0 };

    *overview = (struct overview){ .reports = reports, .report_count = count };
    add_nodes(overview);
    mark_namesakes(overview);
    for (size_t i = 0; i < count; i++) {
        const struct report *report = &reports[i];
        size_t position = 0;
        /* That all its threads sleep adds nothing to a lead. */
        if (verdict_is_hang(report->verdict) || !report->leads.count)
            add_causes(overview, &shapes, report, &report->findings, &position);
        add_causes(overview, &shapes, report, &report->leads, &position);
    }
    sort_pointers(&overview->causes, compare_causes);
    group_threads(overview);
    group_processes(overview);
}

void overview_deinit(struct overview *overview)
{
    arena_deinit(&overview->arena);
    *overview = (struct overview){ 0 };
}
