/* poll, select and epoll: a wait that any one of several descriptors can end. */
#include <poll.h>
#include <stdlib.h>

#include "base/strings.h"
#include "inspector/waits/families.h"

enum {
    MOST_FOLLOWED = 64, /* a larger set is taken to have a party that we cannot name */
    MOST_READ = 4096,   /* bounds the work, since the count is the target's */
    MOST_NAMED = 3,     /* more would not fit in a line */
    MOST_LISTED = 8,    /* sockets of a larger set, in its detail */
    /* A client's connection, or two while it tries IPv4 and IPv6, with a wake-up and a timer. */
    CLIENT_DESCRIPTORS = 4,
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

static int compare_numbers(const void *left, const void *right)
{
    const struct watched_descriptor *a = left, *b = right;

    return (a->number > b->number) - (a->number < b->number);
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
    if (!epoll || !host->epoll_members(host, epoll, ret))
        return false;
    /* The kernel lists them by address, so like processes would seem to wait for unlike things. */
    if (ret->count)
        qsort(ret->items, ret->count, sizeof *ret->items, compare_numbers);
    return true;
}

/* Null if it is not open, or there is no host to ask. */
static const struct descriptor *open_descriptor(const struct resource *resource, int number)
{
    struct host *host = resource->process->scene->host;

    return host ? host->descriptor(host, resource->process->snapshot, number) : NULL;
}

struct watched_socket {
    const struct descriptor *descriptor;
    const struct socket_facts *facts;
    bool reading;
};

struct socket_list LIST_OF(struct watched_socket);

static bool is_read(const struct watched_descriptor *item)
{
    return item->for_reading || !item->for_writing;
}

static struct socket_list list_sockets(const struct resource *resource,
                                       const struct watched_list *watched)
{
    struct scene *scene = resource->process->scene;
    struct socket_list sockets = { 0 };

    for (size_t i = 0; i < watched->count && i < MOST_FOLLOWED; i++) {
        const struct descriptor *descriptor = open_descriptor(resource, watched->items[i].number);
        if (descriptor && descriptor->type == DESCRIPTOR_SOCKET)
            list_add(&scene->arena, &sockets,
                     (struct watched_socket){
                         descriptor, scene->host->socket_addresses(scene->host, descriptor),
                         is_read(&watched->items[i]) });
    }
    return sockets;
}

static const char *name_member(const struct resource *resource, int number)
{
    struct host *host = resource->process->scene->host;
    const struct descriptor *descriptor = open_descriptor(resource, number);

    if (!descriptor || descriptor->type != DESCRIPTOR_SOCKET)
        return descriptor ? descriptor->path : NULL;
    return host->socket_addresses(host, descriptor)->description;
}

static void describe(struct resource *resource, const struct watched_list *watched,
                     const struct socket_list *sockets)
{
    const char *names = NULL;

    if (watched->count > MOST_NAMED) {
        resource->description =
            resource_printf(resource, "any of %zu%s descriptors", watched->count,
                            watched->count < MOST_READ ? "" : " or more");
        for (size_t i = 0; i < sockets->count && i < MOST_LISTED; i++)
            names = resource_printf(resource, "%s%s %s", names ? names : "among them",
                                    names ? "," : "", sockets->items[i].facts->description);
        resource->detail = names;
        return;
    }
    list_each(item, watched) {
        const char *name = name_member(resource, item->number);
        names = resource_printf(resource, "%s%s%d%s%s%s", names ? names : "descriptor ",
                                names ? " or " : "", item->number, name ? " (" : "",
                                name ? name : "", name ? ")" : "");
    }
    resource->description = names ? names : "its descriptors";
    resource->name = watched->count == 1 ? name_member(resource, watched->items[0].number) : NULL;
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

/* With a `port` of 0, any listener will do. */
static bool has_listener(const struct socket_list *sockets, unsigned port)
{
    list_each(socket, sockets)
        if (socket->facts->listens && (!port || socket->facts->port == port))
            return true;
    return false;
}

/* Adds the other ends of all the descriptors. False if somebody else can end the wait. */
static bool follow_all(struct resource *resource, const struct watched_list *watched)
{
    if (watched->count > MOST_FOLLOWED)
        return false;
    /* The search for holders is slow, so first see whether it can succeed. */
    list_each(item, watched) {
        const struct descriptor *descriptor = open_descriptor(resource, item->number);
        if (!descriptor ||
            (descriptor->type != DESCRIPTOR_PIPE && descriptor->type != DESCRIPTOR_SOCKET))
            return false;
    }
    list_each(item, watched) {
        if (!add_other_ends(resource, open_descriptor(resource, item->number), is_read(item)))
            return false;
        resource->reads_input &= !item->for_writing;
    }
    return true;
}

static bool holds_itself(const struct resource *resource)
{
    list_each(holder, &resource->analysis.holders)
        if (holder->pid == resource->process->snapshot->pid)
            return true;
    return false;
}

/*
 * Adds the servers that the set is connected to, though others can end the wait too. An event loop
 * that does more than a client's work keeps idle connections, so there a request must be unread.
 */
static void follow_servers(struct resource *resource, const struct watched_list *watched,
                           const struct socket_list *sockets)
{
    struct host *host = resource->process->scene->host;
    bool only_asks = watched->count <= CLIENT_DESCRIPTORS && !has_listener(sockets, 0);
    bool unread = false;

    list_each(socket, sockets) {
        if (!socket->facts->connected ||
            (socket->facts->port && has_listener(sockets, socket->facts->port)))
            continue;
        const struct socket_facts *facts = host->socket_peer(host, socket->descriptor);
        if (facts->role == SOCKET_OF_EQUAL)
            continue;
        if (facts->role == SOCKET_OF_SERVER || !facts->peer)
            only_asks = false;
        else if (only_asks || facts->unread)
            add_other_ends(resource, socket->descriptor, socket->reading);
        unread |= facts->unread;
    }
    resource->analysis.awaits_reply = only_asks && unread;
}

static void follow(struct resource *resource, const struct watched_list *watched,
                   const struct socket_list *sockets, bool timed, bool is_epoll)
{
    /* Idle event loops have timeouts, and should not cost a search of every process. */
    bool is_plain = !is_epoll && (watched->count == 1 || !sockets->count);

    if (!has_listener(sockets, 0) && (!timed || is_plain) && follow_all(resource, watched) &&
        !(timed && holds_itself(resource)))
        return;
    resource->analysis.holders.count = 0;
    resource->awaits_client = false;
    follow_servers(resource, watched, sockets);
    resource->analysis.unknown_party = true;
}

static void list_eventfds(struct resource *resource, const struct watched_list *watched)
{
    struct scene *scene = resource->process->scene;

    for (size_t i = 0; scene->host && i < watched->count && i < MOST_FOLLOWED; i++) {
        const struct descriptor *descriptor = scene->host->descriptor(
            scene->host, resource->process->snapshot, watched->items[i].number);
        if (descriptor && watched->items[i].for_reading &&
            string_is(descriptor->path, "anon_inode:[eventfd]"))
            list_add(&scene->arena, &resource->eventfds, descriptor->number);
    }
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
    struct socket_list sockets = list_sockets(resource, &watched);
    resource->socket = sockets.count ? sockets.items[0].descriptor : NULL;
    resource->serves_clients = is_epoll || watched.count > 1;
    describe(resource, &watched, &sockets);
    thread->wait.timed = thread->wait.timed || has_running_timer(thread, &watched);
    follow(resource, &watched, &sockets, thread->wait.timed, is_epoll);
    if (!thread->wait.timed)
        list_eventfds(resource, &watched);
    /* Any thread may add a ready descriptor to an epoll set. */
    resource->analysis.also_itself = is_epoll;
}
