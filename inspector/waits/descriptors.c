/* Waits on one descriptor: pipes, FIFOs, sockets and other files. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>

#include "base/strings.h"
#include "inspector/waits/families.h"

static bool give_up(struct resource *resource, const char *why)
{
    resource->analysis.unknown_party = true;
    resource->analysis.holder_note = why;
    return false;
}

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

/* Whether the process catches a signal that could give it work. */
static bool catches_requests(const struct process *process)
{
    const uint64_t faults = BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGABRT) | BIT(SIGBUS) | BIT(SIGFPE) |
                            BIT(SIGSEGV) | BIT(SIGSYS);
    const uint64_t of_libc = BIT(32) | BIT(33); /* for cancellation and setuid; see nptl(7) */
    struct host *host = process->scene->host;

    return host->signals(host, process->snapshot)->caught & ~faults & ~of_libc;
}

/* `socket` is null for a pipe. */
static const char *describe_end(const struct resource *resource, const struct socket_facts *socket,
                                bool reading, int number)
{
    if (socket && socket->unaccepted)
        return resource_printf(
            resource, "it listens on descriptor %d, and has not accepted this connection", number);
    return resource_printf(resource, "it has the %s end open, as descriptor %d%s",
                           socket    ? "other"
                           : reading ? "write"
                                     : "read",
                           number, socket && socket->unread ? ", with data unread" : "");
}

bool add_other_ends(struct resource *resource, const struct descriptor *descriptor, bool reading)
{
    struct host *host = resource->process->scene->host;
    struct descriptor other = *descriptor;
    bool is_pipe = descriptor->type == DESCRIPTOR_PIPE, own = false, others = false;
    const struct socket_facts *socket = is_pipe ? NULL : host->socket_peer(host, descriptor);

    if (socket) {
        resource->awaits_client |= reading && socket->role == SOCKET_OF_SERVER;
        other.inode = socket->peer;
        other.path = resource_printf(resource, "socket:[%ju]", (uintmax_t)other.inode);
        if (!other.inode)
            return give_up(resource, "its other end is not known to be on this host");
    }
    const struct openers *openers = host->openers(host, &other);
    list_each(opener, &openers->list) {
        if (!(reading ? opener->writes : opener->reads))
            continue;
        *(opener->pid == resource->process->snapshot->pid ? &own : &others) = true;
        resource_add_process(resource, opener->pid,
                             describe_end(resource, socket, reading, opener->number));
    }
    list_each(holder, &resource->analysis.holders)
        holder->confidence = openers->certain ? holder->confidence : CONFIDENCE_INFERRED;
    if (!openers->complete)
        return give_up(resource,
                       openers->cut_short
                           ?: "some processes are hidden from us, and may have the other end too");
    if (!own && !others)
        return give_up(resource, "no process was seen to have the other end");
    bool has_name = descriptor->path[0] == '/' && !string_ends_with(descriptor->path, " (deleted)");
    resource->fifo = has_name ? descriptor->path : resource->fifo;
    if (own && has_name)
        return give_up(resource, "any process may open this FIFO");
    if (reading && !others && catches_requests(resource->process))
        return give_up(resource, "a signal handler of its own may write to it");
    return !resource->analysis.unknown_party;
}

static void describe_pipe(struct resource *resource, const struct descriptor *pipe, bool reading)
{
    int queued, capacity;

    resource->name = pipe->path;
    if (!reading && resource->process->scene->host->pipe_level(pipe, &queued, &capacity))
        resource->detail =
            queued == capacity
                ? resource_printf(resource, "full at %d bytes", capacity)
                : resource_printf(resource, "full, with %d of %d bytes", queued, capacity);
}

/* Only a stream blocks a write for lack of room. A file has other causes, such as a freeze. */
static const char *action(enum call_kind call, bool reading, bool is_stream)
{
    if (call == CALL_ACCEPT || call == CALL_CONNECT)
        return call == CALL_ACCEPT ? "a connection to" : "the connection of";
    return call == CALL_FILE_IO ? "I/O on"
           : reading            ? "data from"
           : is_stream          ? "room in"
                                : "its write to";
}

static const char *standard_name(int number)
{
    static const char *const names[] = { ", stdin", ", stdout", ", stderr" };

    return number >= 0 && number < (int)COUNT_OF(names) ? names[number] : "";
}

void recognise_descriptor_wait(struct thread *thread)
{
    const struct system_call *call = &thread->snapshot->call;
    struct host *host = thread->process->scene->host;
    int number = (int)call->args[0];
    const struct descriptor *descriptor =
        host ? host->descriptor(host, thread->process->snapshot, number) : NULL;
    enum descriptor_type type = descriptor ? descriptor->type : DESCRIPTOR_OTHER;
    bool reading = call->kind == CALL_READ || call->kind == CALL_READ_VECTOR ||
                   call->kind == CALL_RECEIVE || call->kind == CALL_RECEIVE_MESSAGE ||
                   call->kind == CALL_ACCEPT;
    bool is_socket =
        type == DESCRIPTOR_SOCKET || (call->kind >= CALL_RECEIVE && call->kind <= CALL_CONNECT);
    const struct socket_facts *socket =
        type == DESCRIPTOR_SOCKET ? host->socket(host, descriptor) : NULL;

    thread->wait.timed = (type == DESCRIPTOR_TIMER && descriptor->armed) ||
                         (socket && (!socket->timeouts_known ||
                                     (reading ? socket->receive_timeout : socket->send_timeout)));
    struct resource *resource = wait_for(thread,
                                         is_socket                 ? WAIT_SOCKET
                                         : type == DESCRIPTOR_PIPE ? WAIT_PIPE
                                                                   : WAIT_IO,
                                         (uint64_t)number << 8 | call->kind);
    if (!resource)
        return;
    resource->reads_input = reading;
    resource->timeout_unseen = socket && !socket->timeouts_known;
    if (resource->timeout_unseen)
        resource->detail = "perhaps with a timeout";
    resource->socket = socket ? descriptor : NULL;
    resource->serves_clients = call->kind == CALL_ACCEPT;
    resource->name = socket ? socket->description : descriptor ? descriptor->path : NULL;
    if (type == DESCRIPTOR_PIPE)
        describe_pipe(resource, descriptor, reading);
    const char *awaited = action(call->kind, reading, is_socket || type == DESCRIPTOR_PIPE);
    resource->description = resource->name
                                ? resource_printf(resource, "%s %s (descriptor %d%s)", awaited,
                                                  resource->name, number, standard_name(number))
                                : resource_printf(resource, "%s descriptor %d", awaited, number);
    if ((socket || type == DESCRIPTOR_PIPE) &&
        (call->kind < CALL_ACCEPT || (call->kind == CALL_CONNECT && socket && socket->peer)))
        add_other_ends(resource, descriptor, reading);
}

void recognise_open(struct thread *thread)
{
    const uint64_t *args =
        thread->snapshot->call.args + (thread->snapshot->call.kind == CALL_OPENAT);
    struct host *host = thread->process->scene->host;
    char path[PATH_MAX];

    if (!memory_read_string(&thread->process->memory, args[0], path, sizeof path))
        return;
    bool is_fifo = host && host->opens_fifo(thread->process->snapshot, thread->tid);
    struct resource *resource =
        wait_for(thread, is_fifo ? WAIT_PIPE : WAIT_IO, hash_string(args[1], path));
    if (!resource)
        return;
    resource->name = resource_printf(resource, "%s", path);
    resource->description =
        is_fifo ? resource_printf(resource, "someone to open FIFO %s for %s", path,
                                  (args[1] & O_ACCMODE) == O_RDONLY ? "writing" : "reading")
                : resource_printf(resource, "the opening of %s", path);
}
