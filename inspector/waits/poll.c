/* poll, select and epoll: a wait that any one of several descriptors can end. */
#include <poll.h>

#include "inspector/waits/families.h"

enum {
    MOST_FOLLOWED = 64, /* a larger set is taken to have a party that we cannot name */
    MOST_READ = 4096,   /* bounds the work, since the count is the target's */
    MOST_NAMED = 3,     /* more would not fit in a line */
};

static bool read_poll_set(struct thread *thread, struct watched_list *ret)
{
    const uint64_t *args = thread->snapshot->call.args;
    struct pollfd entry;

    for (uint32_t i = 0; i < (uint32_t)args[1] && i < MOST_READ; i++) {
        if (!memory_read(&thread->process->memory, args[0] + i * sizeof entry, &entry,
                         sizeof entry))
            return false;
        if (entry.fd >= 0)
            list_add(&thread->process->scene->arena, ret,
                     (struct watched_descriptor){ entry.fd, entry.events & POLLIN,
                                                  entry.events & POLLOUT });
    }
    return true;
}

static bool in_set(const struct thread *thread, uint64_t set, int number)
{
    return set && peek32(thread, set + number / 32 * sizeof(uint32_t)) >> number % 32 & 1;
}

static bool read_select_sets(struct thread *thread, struct watched_list *ret)
{
    const uint64_t *args = thread->snapshot->call.args;

    for (int number = 0; number < (int)args[0] && number < MOST_READ; number++) {
        struct watched_descriptor watched = { number, in_set(thread, args[1], number),
                                              in_set(thread, args[2], number) };
        if (watched.for_reading || watched.for_writing || in_set(thread, args[3], number))
            list_add(&thread->process->scene->arena, ret, watched);
    }
    return true;
}

static bool read_watched(struct thread *thread, struct watched_list *ret)
{
    const struct system_call *call = &thread->snapshot->call;
    struct host *host = thread->process->scene->host;

    if (call->kind == CALL_POLL || call->kind == CALL_PPOLL)
        return read_poll_set(thread, ret);
    if (call->kind == CALL_SELECT)
        return read_select_sets(thread, ret);

    const struct descriptor *epoll =
        host ? host->descriptor(host, thread->process->snapshot, (int)call->args[0]) : NULL;
    return epoll && host->epoll_members(host, epoll, ret);
}

static const char *describe(const struct resource *resource, const struct watched_list *watched)
{
    struct host *host = resource->process->scene->host;
    const char *names = NULL;

    if (watched->count > MOST_NAMED)
        return resource_printf(resource, "any of %zu%s descriptors", watched->count,
                               watched->count < MOST_READ ? "" : " or more");
    list_each(item, watched) {
        const struct descriptor *descriptor =
            host ? host->descriptor(host, resource->process->snapshot, item->number) : NULL;
        names = resource_printf(resource, "%s%s%d%s%s%s", names ? names : "descriptor ",
                                names ? " or " : "", item->number, descriptor ? " (" : "",
                                descriptor ? descriptor->path : "", descriptor ? ")" : "");
    }
    return names ? names : "its descriptors";
}

static bool has_running_timer(const struct thread *thread, const struct watched_list *watched)
{
    struct host *host = thread->process->scene->host;

    for (size_t i = 0; host && i < watched->count && i < MOST_FOLLOWED; i++) {
        const struct descriptor *descriptor =
            host->descriptor(host, thread->process->snapshot, watched->items[i].number);
        if (descriptor && descriptor->type == DESCRIPTOR_TIMER && descriptor->armed)
            return true;
    }
    return false;
}

static const struct descriptor *first_socket(const struct thread *thread,
                                             const struct watched_list *watched)
{
    struct host *host = thread->process->scene->host;

    for (size_t i = 0; host && i < watched->count && i < MOST_FOLLOWED; i++) {
        const struct descriptor *descriptor =
            host->descriptor(host, thread->process->snapshot, watched->items[i].number);
        if (descriptor && descriptor->type == DESCRIPTOR_SOCKET)
            return descriptor;
    }
    return NULL;
}

/* Holders are named only if nobody else can end the wait. */
static void follow(struct resource *resource, const struct watched_list *watched)
{
    struct host *host = resource->process->scene->host;

    resource->analysis.unknown_party = !host || watched->count > MOST_FOLLOWED;
    for (size_t i = 0; host && !resource->analysis.unknown_party && i < watched->count; i++) {
        const struct watched_descriptor *item = &watched->items[i];
        const struct descriptor *descriptor =
            host->descriptor(host, resource->process->snapshot, item->number);
        resource->analysis.unknown_party =
            !descriptor ||
            (descriptor->type != DESCRIPTOR_PIPE && descriptor->type != DESCRIPTOR_SOCKET) ||
            !add_other_ends(resource, descriptor, item->for_reading || !item->for_writing);
        resource->reads_input &= !item->for_writing;
    }
    if (resource->analysis.unknown_party)
        resource->analysis.holders.count = 0;
}

void recognise_poll(struct thread *thread)
{
    const struct system_call *call = &thread->snapshot->call;
    bool is_epoll = call->kind == CALL_EPOLL || call->kind == CALL_EPOLL2;
    struct watched_list watched = { 0 };

    /* A pool that shares one epoll set needs it read only once. */
    struct resource *resource =
        is_epoll ? wait_for(thread, WAIT_POLL, hash_word(call->args[0], thread->wait.timed)) : NULL;
    if (is_epoll && !resource) {
        thread->wait.timed = thread->wait.resource->waiters.items[0]->wait.timed;
        return;
    }
    bool known = read_watched(thread, &watched);
    /* With no descriptors it is a sleep or, on aarch64, pause(). */
    if (!is_epoll && known && !watched.count) {
        wait_simply(thread, thread->wait.timed ? WAIT_SLEEP : WAIT_SIGNAL,
                    thread->wait.timed ? "its sleep to end" : "a signal");
        return;
    }
    resource = resource ? resource : wait_for(thread, WAIT_POLL, thread->tid);
    resource->reads_input = true;
    resource->socket = first_socket(thread, &watched);
    resource->serves_clients = is_epoll || watched.count > 1;
    resource->description = describe(resource, &watched);
    thread->wait.timed = thread->wait.timed || has_running_timer(thread, &watched);
    if (!thread->wait.timed)
        follow(resource, &watched);
    /* Any thread may add a ready descriptor to an epoll set. */
    resource->analysis.also_itself = is_epoll;
}
