/* What a live socket is. Each level of detail is read only when it is asked for. */
#include "inspector/capture/host/sockets.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "inspector/capture/proc/procfs.h"

struct live_socket {
    struct socket_facts facts;
    char protocol[32];
    bool needs_table; /* to find its peer */
    bool has_addresses, has_timeouts;
};

uint64_t network_namespace(pid_t tid)
{
    char path[32];
    struct stat file;

    snprintf(path, sizeof path, "/proc/%d/ns/net", tid);
    return stat(path, &file) == 0 ? file.st_ino : 0;
}

static const char *read_traffic_class(struct arena *arena, pid_t tid)
{
    const char *groups = procfs_read_all(arena, NULL, "/proc/%d/cgroup", tid);
    const char *line = groups ? strstr(groups, "net_cls") : NULL;

    return line ? arena_strndup(arena, line, strcspn(line, "\n")) : "";
}

static const char *traffic_class(struct live_host *host, pid_t tid)
{
    const char *class = map_get(&host->traffic_classes, tid);

    if (!class)
        map_put(&host->arena, &host->traffic_classes, tid,
                class = read_traffic_class(&host->arena, tid));
    return class;
}

/* Borrowing a socket moves it into our traffic class, which must then make no difference. */
static bool may_borrow(struct live_host *host, const struct descriptor *socket)
{
    return string_is(traffic_class(host, socket->process->living_tid),
                     traffic_class(host, getpid()));
}

static bool has_timeout(int socket, int option)
{
    struct timeval limit;
    socklen_t size = sizeof limit;

    return getsockopt(socket, SOL_SOCKET, option, &limit, &size) != 0 || limit.tv_sec ||
           limit.tv_usec;
}

/* Nothing else shows them: not fdinfo, not sock_diag, and not the wchan of a blocked thread. */
static void read_timeouts(struct arena *arena, const struct descriptor *socket,
                          struct socket_facts *ret)
{
    CLEANUP(close_descriptor) int copy = borrow_descriptor(socket);

    if (copy < 0 && (errno == EPERM || errno == ENOSYS))
        process_snapshot_note(
            socket->process,
            arena_printf(arena,
                         "a cycle through its sockets is at most a stall, since seeing "
                         "their timeouts needs %s",
                         errno == ENOSYS ? "Linux 5.6"
                                         : "CAP_SYS_PTRACE (docker run --cap-add=SYS_PTRACE)"));
    ret->timeouts_known = copy >= 0;
    ret->receive_timeout = copy >= 0 && has_timeout(copy, SO_RCVTIMEO);
    ret->send_timeout = copy >= 0 && has_timeout(copy, SO_SNDTIMEO);
}

static struct live_socket *identify(struct live_host *host, const struct descriptor *socket)
{
    struct arena *arena = &host->arena;
    struct live_socket *known = map_get(&host->sockets, socket->inode);

    if (known)
        return known;
    known = arena_new(arena, struct live_socket);
    map_put(arena, &host->sockets, socket->inode, known);
    getxattr(arena_printf(arena, "/proc/%d/fd/%d", socket->process->living_tid, socket->number),
             "system.sockprotoname", known->protocol, sizeof known->protocol - 1);
    known->facts.description =
        arena_printf(arena, "%s%s%s", known->protocol, *known->protocol ? " " : "", socket->path);
    known->facts.is_unix = string_starts_with(known->protocol, "UNIX");
    known->needs_table = string_matches(known->protocol, "TCP TCPv6 UDP UDPv6");
    if (known->facts.is_unix)
        read_unix_socket(arena, socket, &known->facts);
    return known;
}

const struct socket_facts *live_socket_peer(struct host *host, const struct descriptor *socket)
{
    struct live_host *live = (struct live_host *)host;
    struct live_socket *known = identify(live, socket);

    if (known->needs_table && (!known->has_addresses || known->facts.connected))
        read_inet_socket(live, socket, known->protocol, &known->facts);
    known->needs_table = false;
    return &known->facts;
}

const struct socket_facts *live_socket_addresses(struct host *host, const struct descriptor *socket)
{
    struct live_host *live = (struct live_host *)host;
    struct live_socket *known = identify(live, socket);

    if (!known->needs_table || known->has_addresses)
        return &known->facts;
    CLEANUP(close_descriptor) int copy = may_borrow(live, socket) ? borrow_descriptor(socket) : -1;
    if (copy >= 0)
        read_inet_addresses(&live->arena, copy, known->protocol, &known->facts);
    /* A socket that is still connecting does not tell where to. */
    known->has_addresses = known->facts.listens || known->facts.connected;
    return known->has_addresses ? &known->facts : live_socket_peer(host, socket);
}

const struct socket_facts *live_socket(struct host *host, const struct descriptor *socket)
{
    struct live_host *live = (struct live_host *)host;
    struct live_socket *known = identify(live, socket);

    if (!known->has_timeouts && (known->facts.is_unix || may_borrow(live, socket)))
        read_timeouts(&live->arena, socket, &known->facts);
    known->has_timeouts = true;
    return live_socket_peer(host, socket);
}
