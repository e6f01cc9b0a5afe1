/* The name and the other end of a Unix socket, from sock_diag(7). */
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/linux.h"
#include "inspector/capture/host/sockets.h"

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
static int diag_socket(pid_t tid, const char *namespace_path)
{
    struct diag_opening opening = { NULL, -1 };
    pthread_t visitor;

    if (network_namespace(tid) == network_namespace(own_thread_id())) {
        open_diag(&opening);
    } else {
        opening.namespace_path = namespace_path;
        if (start_thread(&visitor, open_diag, &opening))
            pthread_join(visitor, NULL);
    }
    return opening.socket;
}

struct unix_socket {
    uint32_t inode, peer, unread;
    const char *name; /* null if it has none */
    bool listens;
    bool connected;   /* `peer` is 0 all the same until that end is accepted */
    bool has_pending; /* the client in question is in this listener's queue */
};

/* An abstract name starts with a NUL, for which ss and netstat print an at sign. */
static const char *show_name(struct arena *arena, const char *bytes, int size)
{
    return size && !bytes[0] ? arena_printf(arena, "@%.*s", size - 1, bytes + 1)
                             : arena_strndup(arena, bytes, size);
}

static struct unix_socket parse_socket(struct arena *arena, struct nlmsghdr *header,
                                       uint32_t client)
{
    struct unix_diag_msg *body = NLMSG_DATA(header);
    struct unix_socket found = { .inode = body->udiag_ino,
                                 .listens = body->udiag_state == TCP_LISTEN };
    int left = (int)(header->nlmsg_len - NLMSG_LENGTH(sizeof *body));

    for (struct rtattr *at = (struct rtattr *)(body + 1); RTA_OK(at, left);
         at = RTA_NEXT(at, left)) {
        const uint32_t *words = RTA_DATA(at);
        if (at->rta_type == UNIX_DIAG_NAME)
            found.name = show_name(arena, RTA_DATA(at), (int)RTA_PAYLOAD(at));
        found.connected |= at->rta_type == UNIX_DIAG_PEER;
        found.peer = at->rta_type == UNIX_DIAG_PEER ? words[0] : found.peer;
        found.unread = at->rta_type == UNIX_DIAG_RQLEN ? words[0] : found.unread;
        for (size_t i = 0; at->rta_type == UNIX_DIAG_ICONS && i < RTA_PAYLOAD(at) / 4; i++)
            found.has_pending |= words[i] == client;
    }
    return found;
}

/* The socket with that inode or, if `of_listener`, the listener that has yet to accept it. */
static bool ask(struct arena *arena, int diag, uint32_t inode, bool of_listener,
                struct unix_socket *ret)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {
        { .nlmsg_len = sizeof request,
          .nlmsg_type = SOCK_DIAG_BY_FAMILY,
          .nlmsg_flags = NLM_F_REQUEST | (of_listener ? NLM_F_DUMP : 0) },
        { .sdiag_family = AF_UNIX,
          .udiag_states = 1 << TCP_LISTEN,
          .udiag_ino = inode,
          .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN |
                        (of_listener ? UDIAG_SHOW_ICONS : 0),
          .udiag_cookie = { ~0U, ~0U } },
    };
    uint32_t reply[8192]; /* the kernel sends at most 32 KiB at a time */

    if (diag < 0 || send(diag, &request, sizeof request, 0) < 0)
        return false;
    for (ssize_t left; (left = recv(diag, reply, sizeof reply, MSG_DONTWAIT)) > 0;) {
        for (struct nlmsghdr *header = (struct nlmsghdr *)reply; NLMSG_OK(header, left);
             header = NLMSG_NEXT(header, left)) {
            if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return false;
            *ret = parse_socket(arena, header, inode);
            if (!of_listener || ret->has_pending)
                return true;
        }
    }
    return false;
}

void read_unix_socket(struct arena *arena, const struct descriptor *socket,
                      struct socket_facts *ret)
{
    pid_t tid = socket->process->living_tid;
    CLEANUP(close_descriptor)
    int diag = diag_socket(tid, arena_printf(arena, "/proc/%d/ns/net", tid));
    struct unix_socket own, peer;

    ret->description = arena_printf(arena, "Unix %s", socket->path);
    if (!ask(arena, diag, (uint32_t)socket->inode, false, &own))
        return;
    ret->listens = own.listens;
    ret->peer = own.peer;
    if (own.name)
        ret->description = arena_printf(arena, "%s at %s", ret->description, own.name);
    if (!own.connected || !ask(arena, diag, own.peer ? own.peer : own.inode, !own.peer, &peer))
        return;
    ret->peer = peer.inode;
    ret->connected = true;
    ret->unaccepted = !own.peer;
    ret->unread = peer.unread > 0;
    /* An accepted socket has its listener's name. */
    ret->role = own.name && own.peer ? SOCKET_OF_SERVER
                : peer.name          ? SOCKET_OF_CLIENT
                                     : SOCKET_OF_EQUAL;
    ret->description = peer.name
                           ? arena_printf(arena, "%s to %s", ret->description, peer.name)
                           : arena_printf(arena, "%s to socket:[%u]", ret->description, peer.inode);
}
