#include "inspector/model/resource.h"

#include "base/strings.h"
#include "inspector/model/tasks.h"

void join_waiters(struct thread *thread, struct resource *resource)
{
    thread->wait.resource = resource;
    list_add(&thread->process->scene->arena, &resource->waiters, thread);
}

struct resource *wait_for(struct thread *thread, enum wait_kind kind, uint64_t key)
{
    struct scene *scene = thread->process->scene;
    uint64_t identity = hash_word(hash_word(thread->process->snapshot->pid, kind), key);
    struct resource *known = map_get(&scene->resources_by_key, identity);
    struct resource *resource = known ? known : arena_new(&scene->arena, struct resource);

    join_waiters(thread, resource);
    if (known)
        return NULL;
    resource->kind = kind;
    resource->process = thread->process;
    list_add(&scene->arena, &scene->resources, resource);
    map_put(&scene->arena, &scene->resources_by_key, identity, resource);
    return resource;
}

struct resource *wait_for_object(struct thread *thread, enum wait_kind kind, uint64_t address,
                                 const char *noun)
{
    struct resource *resource = wait_for(thread, kind, address);

    if (resource) {
        resource->address = address;
        resource->noun = noun;
    }
    return resource;
}

bool wait_simply(struct thread *thread, enum wait_kind kind, const char *description)
{
    struct resource *resource = wait_for(thread, kind, hash_string(0, description));

    if (resource)
        resource->description = description;
    return true;
}

bool wait_for_unheld(struct thread *thread, enum wait_kind kind, uint64_t address, const char *noun)
{
    wait_for_object(thread, kind, address, noun);
    return true;
}

static const struct mapping *shared_mapping(const struct resource *resource)
{
    const struct mapping *mapping = space_mapping_at(resource->process->space, resource->address);

    return mapping && mapping->shared ? mapping : NULL;
}

bool resources_are_one_lock(const struct resource *a, const struct resource *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind)
        return false;
    if (!a->address || !b->address)
        return a->kind == WAIT_FILE_LOCK && string_is(a->name, b->name);
    if (a->process == b->process)
        return a->address == b->address;

    const struct mapping *in_a = shared_mapping(a), *in_b = shared_mapping(b);
    return in_a && in_b && in_a->device == in_b->device && in_a->inode == in_b->inode &&
           a->address - in_a->start + in_a->offset == b->address - in_b->start + in_b->offset;
}

const char *resource_printf(const struct resource *resource, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *text = arena_vprintf(&resource->process->scene->arena, format, arguments);
    va_end(arguments);
    return text;
}

void resource_entitle(struct resource *resource, const char *title)
{
    resource->name = resource->description = title;
}

void resource_witness(struct resource *resource, uint64_t address, unsigned size)
{
    resource->analysis.witness = (struct witness){ .address = address, .size = size };
    memory_read_sized(&resource->process->memory, address, size, &resource->analysis.witness.value);
}

struct holder proven_holder(const struct thread *thread, const char *evidence)
{
    return (struct holder){ .pid = thread->process->snapshot->pid,
                            .tid = thread->tid,
                            .task = thread->task ? thread->task->facts.id : 0,
                            .alive = thread_is_alive(thread),
                            .confidence = CONFIDENCE_PROVEN,
                            .evidence = evidence };
}

struct holder inferred_holder(const struct thread *thread, const char *evidence)
{
    struct holder holder = proven_holder(thread, evidence);

    holder.confidence = CONFIDENCE_INFERRED;
    return holder;
}

void resource_add_holder(struct resource *resource, struct holder holder)
{
    list_add(&resource->process->scene->arena, &resource->analysis.holders, holder);
}

void resource_add_process(struct resource *resource, pid_t pid, const char *evidence)
{
    struct scene *scene = resource->process->scene;
    uint64_t key = hash_word((uintptr_t)resource, pid);
    const struct holder_list *holders = &resource->analysis.holders;
    /* Where it was added; the list may have been emptied since. */
    const size_t *position = map_get(&scene->resources_by_key, key);

    resource->analysis.may_change = true;
    if (scene->host->is_off_limits(scene->host, pid)) {
        resource->analysis.unknown_party = true;
        resource->analysis.holder_note = resource_printf(
            resource, "process %d could end this wait, but it is an ancestor of hangtrace", pid);
    } else if (!position || *position >= holders->count || holders->items[*position].pid != pid) {
        map_put(&scene->arena, &scene->resources_by_key, key,
                arena_copy(&scene->arena, &holders->count, sizeof holders->count));
        resource_add_holder(resource, (struct holder){ .pid = pid,
                                                       .alive = true,
                                                       .confidence = CONFIDENCE_PROVEN,
                                                       .evidence = evidence });
    }
}

static const char *explain_dead_owner(const struct resource *resource, uint32_t inner_tid)
{
    if (resource->process->snapshot->forked_without_exec)
        return resource_printf(resource,
                               "the lock records thread %u, which this process does not have: it "
                               "was lost in the fork, or has exited since",
                               inner_tid);
    return resource_printf(resource, "the lock records thread %u, which has exited", inner_tid);
}

void resource_set_owner(struct resource *resource, uint32_t inner_tid, uint64_t field)
{
    static const char recorded[] = "the lock records it as its owner";
    struct process *process = resource->process;
    struct host *host = process->scene->host;
    const struct mapping *mapping = space_mapping_at(process->space, field);
    const struct mapping *shared = mapping && mapping->shared ? mapping : NULL;
    const struct thread *owner = map_get(&process->by_inner_tid, inner_tid);
    enum presence presence = shared ? THREAD_UNSEEN : THREAD_GONE;
    struct thread_id id = { 0 };

    resource_witness(resource, field, 4);
    if (!inner_tid) {
        resource->analysis.holder_note =
            "its owner field is 0: it is changing hands, or is corrupt";
        return;
    }
    if (owner && (!shared || !host)) {
        resource_add_holder(resource,
                            proven_holder(owner, thread_is_alive(owner)
                                                     ? recorded
                                                     : explain_dead_owner(resource, inner_tid)));
        return;
    }
    /* The owner may be newer than our list of threads. */
    if (host)
        presence = host->find_thread(host, process->snapshot, shared, (pid_t)inner_tid, &id);
    if (presence == THREAD_GONE) {
        /* Ids rise, so one below the process's own is older than the fork. */
        resource->analysis.lost_in_fork = process->snapshot->forked_without_exec &&
                                          (pid_t)inner_tid < process->snapshot->inner_pid;
        resource_add_holder(resource,
                            (struct holder){ .confidence = CONFIDENCE_PROVEN,
                                             .evidence = explain_dead_owner(resource, inner_tid) });
    } else if (presence == THREAD_FOUND && !host->is_off_limits(host, id.pid)) {
        resource_add_holder(resource, (struct holder){ .pid = id.pid,
                                                       .tid = id.tid,
                                                       .alive = true,
                                                       .confidence = CONFIDENCE_PROVEN,
                                                       .evidence = recorded });
    } else {
        resource->analysis.unknown_party = true;
        resource->analysis.holder_note = resource_printf(
            resource,
            "it is shared, and its owner, thread %u, is in no process that we can inspect",
            inner_tid);
    }
}

void resource_queue_behind(struct resource *resource, const struct thread_list *workers,
                           struct source_site site)
{
    /* Each worker has such a wait, so naming them all would make the report grow by the square. */
    enum { MOST_NAMED = 8 };

    resource->analysis.queued_behind = *workers;
    for (size_t i = 0; i < workers->count && i < MOST_NAMED; i++) {
        struct holder waker = inferred_holder(workers->items[i], "would wake it");
        waker.site = site;
        waker.aside = "in a task that is still queued";
        list_add(&resource->process->scene->arena, &resource->analysis.wakers, waker);
    }
}

uint32_t peek32(const struct thread *thread, uint64_t address)
{
    uint32_t value;

    memory_read_u32(&thread->process->snapshot->memory, address, &value);
    return value;
}

uint64_t peek64(const struct thread *thread, uint64_t address)
{
    uint64_t value;

    memory_read_u64(&thread->process->snapshot->memory, address, &value);
    return value;
}
