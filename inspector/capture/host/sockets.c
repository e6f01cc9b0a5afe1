/* The other end of a live socket, and its timeouts. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/strings.h"
#include "inspector/capture/host/live_host.h"
#include "inspector/capture/proc/procfs.h"

static ino_t network_namespace(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 ? file.st_ino : 0;
}

struct diag_opening {
    const char *namespace_path; /* null for our own */
    int socket;
};

static void *open_diag(void *argument)
{
    struct diag_opening *opening = argument;
    const char *path = opening->namespace_path;
    CLEANUP(close_descriptor) int space = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (!path || setns(space, CLONE_NEWNET) == 0)
        opening->socket = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    return NULL;
}

/* The kernel answers only about the asker's network namespace, so a thread goes there to ask. */
static int diag_socket(const char *namespace_path)
{
    struct diag_opening opening = { NULL, -1 };
    pthread_t visitor;

    if (network_namespace(namespace_path) == network_namespace("/proc/thread-self/ns/net")) {
        open_diag(&opening);
    } else {
        opening.namespace_path = namespace_path;
        if (start_thread(&visitor, open_diag, &opening))
            pthread_join(visitor, NULL);
    }
    return opening.socket;
}

static uint64_t unix_peer(const char *namespace_path, uint64_t inode)
{
    CLEANUP(close_descriptor) int diag = diag_socket(namespace_path);
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {
        { .nlmsg_len = sizeof request,
          .nlmsg_type = SOCK_DIAG_BY_FAMILY,
          .nlmsg_flags = NLM_F_REQUEST },
        { .sdiag_family = AF_UNIX,
          .udiag_ino = (uint32_t)inode,
          .udiag_show = UDIAG_SHOW_PEER,
          .udiag_cookie = { ~0U, ~0U } },
    };
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        struct rtattr attribute; /* the only one that was asked for comes first */
        uint32_t peer;
    } reply = { 0 };

    if (diag < 0 || send(diag, &request, sizeof request, 0) < 0 ||
        recv(diag, &reply, sizeof reply, MSG_DONTWAIT) != sizeof reply)
        return 0;
    return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                   reply.attribute.rta_type == UNIX_DIAG_PEER
               ? reply.peer
               : 0;
}

struct tcp_socket {
    const char *local, *remote;
    uint64_t inode;
};

/* From "0100007F:1F90", whose address is in 32-bit words of our byte order, to "127.0.0.1:8080". */
static const char *tcp_address(struct arena *arena, const char *text)
{
    size_t words = strcspn(text, ":") / 8;
    struct in6_addr address = { 0 };
    char digits[9] = "", written[INET6_ADDRSTRLEN];

    if (words != 1 && words != 4)
        return "?";
    for (size_t i = 0; i < words; i++)
        address.s6_addr32[4 - words + i] =
            (uint32_t)strtoul(memcpy(digits, text + 8 * i, 8), NULL, 16);
    /* One end of a connection may know it as IPv4, and the other as IPv6. */
    bool is_v4 = words == 1 || IN6_IS_ADDR_V4MAPPED(&address);
    inet_ntop(is_v4 ? AF_INET : AF_INET6, &address.s6_addr32[is_v4 ? 3 : 0], written,
              sizeof written);
    return arena_printf(arena, is_v4 ? "%s:%lu" : "[%s]:%lu", written,
                        strtoul(text + 8 * words + 1, NULL, 16));
}

static uint64_t connection_key(ino_t space, const char *local, const char *remote)
{
    return hash_string(hash_string(space, local), remote);
}

static void index_tcp_table(struct slow_index *index, ino_t space, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        char local[48], remote[48], inode[24];
        if (sscanf(line, "%*s %47s %47s %*s %*s %*s %*s %*s %*s %23s", local, remote, inode) != 3)
            continue;
        struct tcp_socket *socket = arena_new(&index->arena, struct tcp_socket);
        *socket =
            (struct tcp_socket){ tcp_address(&index->arena, local),
                                 tcp_address(&index->arena, remote), strtoull(inode, NULL, 10) };
        map_put(&index->arena, &index->map, socket->inode, socket);
        map_put(&index->arena, &index->map, connection_key(space, socket->local, socket->remote),
                socket);
    }
}

static void describe_tcp(struct live_host *host, pid_t tid, ino_t space, uint64_t inode,
                         struct socket_facts *ret)
{
    struct slow_index *index = &host->tcp_tables;
    uint64_t table_key = hash_word(space, 0);

    if (!map_get(&index->map, table_key)) {
        CLEANUP(arena_deinit) struct arena scratch = { 0 };
        int64_t start = clock_now();
        index_tcp_table(index, space, procfs_read_all(&scratch, NULL, "/proc/%d/net/tcp", tid));
        index_tcp_table(index, space, procfs_read_all(&scratch, NULL, "/proc/%d/net/tcp6", tid));
        map_put(&index->arena, &index->map, table_key, index);
        slow_index_keep(index, start);
    }

    const struct tcp_socket *own = map_get(&index->map, inode);
    if (!own)
        return;
    const struct tcp_socket *peer =
        map_get(&index->map, connection_key(space, own->remote, own->local));
    ret->peer = peer ? peer->inode : 0;
    ret->description =
        string_ends_with(own->remote, ":0")
            ? arena_printf(&host->arena, "TCP socket %s", own->local)
            : arena_printf(&host->arena, "TCP socket %s to %s", own->local, own->remote);
}

static const char *traffic_class(struct arena *arena, pid_t tid)
{
    const char *groups = procfs_read_all(arena, NULL, "/proc/%d/cgroup", tid);
    const char *line = groups ? strstr(groups, "net_cls") : NULL;

    return line ? arena_strndup(arena, line, strcspn(line, "\n")) : "";
}

static bool has_timeout(int socket, int option)
{
    struct timeval limit;
    socklen_t size = sizeof limit;

    return getsockopt(socket, SOL_SOCKET, option, &limit, &size) != 0 || limit.tv_sec ||
           limit.tv_usec;
}

static void read_timeouts(const struct descriptor *socket, struct socket_facts *ret)
{
    CLEANUP(close_descriptor) int copy = borrow_descriptor(socket);

    ret->timeouts_known = copy >= 0;
    ret->receive_timeout = copy >= 0 && has_timeout(copy, SO_RCVTIMEO);
    ret->send_timeout = copy >= 0 && has_timeout(copy, SO_SNDTIMEO);
}

const struct socket_facts *live_socket(struct host *host, const struct descriptor *socket)
{
    struct live_host *live = (struct live_host *)host;
    struct arena *arena = &live->arena;
    struct socket_facts *facts = map_get(&live->sockets, socket->inode);
    pid_t tid = socket->process->living_tid;
    char protocol[32] = "";

    if (facts)
        return facts;
    facts = arena_new(arena, struct socket_facts);
    map_put(arena, &live->sockets, socket->inode, facts);
    getxattr(arena_printf(arena, "/proc/%d/fd/%d", tid, socket->number), "system.sockprotoname",
             protocol, sizeof protocol - 1);
    facts->description =
        arena_printf(arena, "%s%s%s", protocol, *protocol ? " " : "", socket->path);

    const char *space = arena_printf(arena, "/proc/%d/ns/net", tid);
    bool is_unix = string_starts_with(protocol, "UNIX");
    facts->is_unix = is_unix;
    if (is_unix) {
        facts->description = arena_printf(arena, "Unix %s", socket->path);
        facts->peer = unix_peer(space, socket->inode);
    } else if (string_starts_with(protocol, "TCP")) {
        describe_tcp(live, tid, network_namespace(space), socket->inode, facts);
    }
    /* Borrowing a socket moves it into our traffic class, which must then make no difference. */
    if (is_unix || string_is(traffic_class(arena, tid), traffic_class(arena, getpid())))
        read_timeouts(socket, facts);
    return facts;
}
