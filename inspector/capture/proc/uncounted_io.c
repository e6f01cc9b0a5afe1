#include "inspector/capture/proc/uncounted_io.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/strings.h"

static bool is_driven_by_other_calls(const char *path)
{
    return string_is(path, "anon_inode:[io_uring]") ||
           (string_starts_with(path, "/dev/") &&
            !string_matches(path, "/dev/null /dev/zero /dev/random /dev/urandom /dev/console "
                                  "/dev/tty* /dev/ptmx /dev/pts/* /dev/shm/*"));
}

struct uncounted_io read_uncounted_io(struct arena *arena, pid_t tid)
{
    static const char socket_prefix[] = "socket:[";
    struct pid_list numbers = { 0 };
    struct uncounted_io io = { .other = !procfs_list(arena, &numbers, "/proc/%d/fd", tid) };

    list_each(number, &numbers) {
        char link[64], path[64] = "";
        snprintf(link, sizeof link, "/proc/%d/fd/%d", tid, *number);
        if (readlink(link, path, sizeof path - 1) < 0 || is_driven_by_other_calls(path))
            io.other = true;
        else if (string_starts_with(path, socket_prefix))
            list_add(
                arena, &io.sockets,
                (struct open_socket){ *number, strtoull(path + strlen(socket_prefix), NULL, 10) });
    }
    return io;
}

/* Copies the start of the attribute, which follows a body of `body_size`. False if it is absent. */
static bool read_attribute(const struct nlmsghdr *message, size_t body_size, int type, void *ret,
                           size_t size)
{
    const struct rtattr *at = (const void *)((const char *)message + NLMSG_SPACE(body_size));

    for (int left = (int)NLMSG_PAYLOAD(message, body_size); RTA_OK(at, left);
         at = RTA_NEXT(at, left)) {
        if (at->rta_type == type) {
            memcpy(ret, RTA_DATA(at), MIN(size, RTA_PAYLOAD(at)));
            return true;
        }
    }
    return false;
}

/* Each returns the socket's inode. */
static uint64_t parse_unix(const struct nlmsghdr *message, struct socket_state *ret)
{
    const struct unix_diag_msg *body = NLMSG_DATA(message);
    struct unix_diag_rqlen queues = { 0 };
    uint32_t peer = 0;

    read_attribute(message, sizeof *body, UNIX_DIAG_PEER, &peer, sizeof peer);
    read_attribute(message, sizeof *body, UNIX_DIAG_RQLEN, &queues, sizeof queues);
    *ret = (struct socket_state){ .is_unix = true,
                                  .listens = body->udiag_state == TCP_LISTEN,
                                  .has_unread = queues.udiag_rqueue,
                                  .peer = peer };
    return body->udiag_ino;
}

static uint64_t parse_tcp(const struct nlmsghdr *message, struct socket_state *ret)
{
    const struct inet_diag_msg *body = NLMSG_DATA(message);
    struct tcp_info info = { 0 };

    *ret = (struct socket_state){ .listens = body->idiag_state == TCP_LISTEN,
                                  .has_unread = body->idiag_rqueue };
    if (!ret->listens && read_attribute(message, sizeof *body, INET_DIAG_INFO, &info, sizeof info))
        ret->silent_for = MIN(info.tcpi_last_data_recv, info.tcpi_last_data_sent) * MILLISECOND;
    return body->idiag_inode;
}

static void add_states(struct arena *arena, const void *body, size_t size,
                       uint64_t (*parse)(const struct nlmsghdr *, struct socket_state *),
                       struct map *states)
{
    /* The kernel sends at most 32 KiB at a time. The batches hold some 100,000 sockets. */
    enum { BATCH_BYTES = 32 * 1024, MOST_BATCHES = 2000 };
    CLEANUP(close_descriptor)
    int diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    struct nlmsghdr batch[BATCH_BYTES / sizeof(struct nlmsghdr)];

    batch[0] = (struct nlmsghdr){ .nlmsg_len = NLMSG_LENGTH(size),
                                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP };
    memcpy(&batch[1], body, size);
    if (diag < 0 || send(diag, batch, batch[0].nlmsg_len, 0) < 0)
        return;
    for (int count = 0; count < MOST_BATCHES; count++) {
        ssize_t left = recv(diag, batch, sizeof batch, MSG_DONTWAIT);
        if (left <= 0)
            return;
        for (const struct nlmsghdr *at = batch; NLMSG_OK(at, left); at = NLMSG_NEXT(at, left)) {
            if (at->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return;
            struct socket_state *state = arena_new(arena, struct socket_state);
            uint64_t inode = parse(at, state);
            if (inode)
                map_put(arena, states, inode, state);
        }
    }
}

struct map read_socket_states(struct arena *arena)
{
    struct unix_diag_req local = { .sdiag_family = AF_UNIX,
                                   .udiag_states = ~0U,
                                   .udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN };
    struct inet_diag_req_v2 tcp = { .sdiag_family = AF_INET,
                                    .sdiag_protocol = IPPROTO_TCP,
                                    .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                    .idiag_states = ~(1U << TCP_TIME_WAIT) };
    struct map states = { 0 };

    add_states(arena, &local, sizeof local, parse_unix, &states);
    add_states(arena, &tcp, sizeof tcp, parse_tcp, &states);
    tcp.sdiag_family = AF_INET6;
    add_states(arena, &tcp, sizeof tcp, parse_tcp, &states);
    return states;
}
