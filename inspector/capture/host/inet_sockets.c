/* The addresses and the other end of a TCP or UDP socket. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/strings.h"
#include "inspector/capture/host/sockets.h"
#include "inspector/capture/proc/procfs.h"

/* One end of a connection may know it as IPv4 and the other as IPv6, so IPv4 is kept mapped. */
struct endpoint {
    struct in6_addr address;
    uint32_t port;
};

struct inet_socket {
    struct endpoint local, remote;
    uint64_t inode; /* 0 until it is accepted */
    bool listens, unread;
    bool shares_address; /* with another socket, by SO_REUSEPORT */
};

static struct in6_addr map_ipv4(uint32_t address)
{
    return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), address } };
}

static const char *show_endpoint(struct arena *arena, const struct endpoint *end)
{
    bool is_v4 = IN6_IS_ADDR_V4MAPPED(&end->address);
    char text[INET6_ADDRSTRLEN];

    inet_ntop(is_v4 ? AF_INET : AF_INET6, &end->address.s6_addr32[is_v4 ? 3 : 0], text,
              sizeof text);
    return arena_printf(arena, is_v4 ? "%s:%u" : "[%s]:%u", text, end->port);
}

static void describe(struct arena *arena, const char *protocol, const struct inet_socket *socket,
                     struct socket_facts *ret)
{
    ret->listens = socket->listens;
    ret->connected = socket->remote.port != 0;
    ret->port = socket->local.port;
    ret->description = arena_printf(
        arena, "%.3s socket %s%s%s", protocol, show_endpoint(arena, &socket->local),
        ret->connected ? " to " : "", ret->connected ? show_endpoint(arena, &socket->remote) : "");
}

static struct endpoint ask_endpoint(int copy, bool remote)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } name = { .v6 = { 0 } };
    socklen_t size = sizeof name;

    if (remote ? getpeername(copy, &name.any, &size) : getsockname(copy, &name.any, &size))
        return (struct endpoint){ 0 };
    return name.any.sa_family == AF_INET
               ? (struct endpoint){ map_ipv4(name.v4.sin_addr.s_addr), ntohs(name.v4.sin_port) }
               : (struct endpoint){ name.v6.sin6_addr, ntohs(name.v6.sin6_port) };
}

void read_inet_addresses(struct arena *arena, int copy, const char *protocol,
                         struct socket_facts *ret)
{
    int listens = 0;

    getsockopt(copy, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof listens });
    describe(arena, protocol,
             &(struct inet_socket){ .local = ask_endpoint(copy, false),
                                    .remote = ask_endpoint(copy, true),
                                    .listens = listens },
             ret);
}

/* "0100007F:1F90", whose address is in 32-bit words of our byte order. */
static bool parse_endpoint(const char *text, struct endpoint *ret)
{
    size_t words = strcspn(text, ":") / 8;
    char digits[9] = "";

    if ((words != 1 && words != 4) || text[8 * words] != ':')
        return false;
    ret->address = map_ipv4(0);
    for (size_t i = 0; i < words; i++)
        ret->address.s6_addr32[4 - words + i] =
            (uint32_t)strtoul(memcpy(digits, text + 8 * i, 8), NULL, 16);
    ret->port = (uint32_t)strtoul(text + 8 * words + 1, NULL, 16);
    return true;
}

/* The sockets of one protocol in one network namespace. */
struct socket_table {
    struct slow_index *index;
    uint64_t key;
};

static uint64_t ends_key(const struct socket_table *table, const struct endpoint *local,
                         const struct endpoint *remote)
{
    uint64_t key = hash_bytes(table->key, local, sizeof *local);

    return remote && remote->port ? hash_bytes(key, remote, sizeof *remote) : key;
}

static void index_line(const struct socket_table *table, const char *line)
{
    struct slow_index *index = table->index;
    char local[48], remote[48], state[4], unread[12], inode[24];
    struct inet_socket parsed = { 0 };

    if (sscanf(line, "%*s %47s %47s %3s %*[^:]:%11s %*s %*s %*s %*s %23s", local, remote, state,
               unread, inode) != 5 ||
        !parse_endpoint(local, &parsed.local) || !parse_endpoint(remote, &parsed.remote))
        return;
    uint64_t key = ends_key(table, &parsed.local, &parsed.remote);
    long state_number = strtol(state, NULL, 16);
    parsed.inode = strtoull(inode, NULL, 10);
    parsed.listens = state_number == TCP_LISTEN;
    parsed.unread = strtoul(unread, NULL, 16) > 0;
    parsed.shares_address = !parsed.remote.port && map_get(&index->map, key);

    const struct inet_socket *socket = arena_copy(&index->arena, &parsed, sizeof parsed);
    if (parsed.inode)
        map_put(&index->arena, &index->map, parsed.inode, socket);
    map_put(&index->arena, &index->map, key, socket);
}

static void index_file(const struct socket_table *table, pid_t tid, const char *name)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct slow_index *index = table->index;
    uint64_t key = hash_string(table->key, name);
    int64_t start = clock_now();

    if (map_get(&index->map, key))
        return;
    char *text = procfs_read_all(&scratch, NULL, "/proc/%d/net/%s", tid, name);
    for (const char *line; (line = strsep(&text, "\n"));)
        index_line(table, line);
    map_put(&index->arena, &index->map, key, index);
    slow_index_keep(index, start);
}

/* The socket that takes new traffic for an address of this host; or null. */
static const struct inet_socket *find_bound(const struct socket_table *table,
                                            const struct endpoint *end)
{
    const struct in6_addr any = IN6_IS_ADDR_V4MAPPED(&end->address) ? map_ipv4(0) : in6addr_any;
    const struct in6_addr addresses[] = { end->address, any, in6addr_any };
    const struct inet_socket *found = NULL;

    for (size_t i = 0; !found && i < COUNT_OF(addresses); i++)
        found = map_get(&table->index->map,
                        ends_key(table, &(struct endpoint){ addresses[i], end->port }, NULL));
    return found;
}

/* A host that connects to one of its own addresses uses that one as the source, loopback aside. */
static bool stays_on_host(const struct inet_socket *socket)
{
    const struct in6_addr *remote = &socket->remote.address;

    return IN6_ARE_ADDR_EQUAL(remote, &socket->local.address) ||
           (IN6_IS_ADDR_V4MAPPED(remote) && remote->s6_addr[12] == IN_LOOPBACKNET);
}

static void find_peer(const struct socket_table *table, const struct inet_socket *own, bool is_tcp,
                      struct socket_facts *ret)
{
    const struct inet_socket *peer =
        map_get(&table->index->map, ends_key(table, &own->remote, &own->local));
    const struct inet_socket *own_listener = find_bound(table, &own->local);

    ret->role = own_listener && own_listener->listens ? SOCKET_OF_SERVER : SOCKET_OF_CLIENT;
    ret->unread = peer && peer->unread;
    if (peer && peer->inode) {
        ret->peer = peer->inode;
        return;
    }
    const struct inet_socket *bound =
        peer || stays_on_host(own) ? find_bound(table, &own->remote) : NULL;
    /* For a listener, what is unread is its queue of connections. */
    if (bound && !bound->shares_address && (!is_tcp || bound->unread)) {
        ret->peer = bound->inode;
        ret->unaccepted = is_tcp;
        ret->unread = bound->unread;
    }
}

void read_inet_socket(struct live_host *host, const struct descriptor *socket, const char *protocol,
                      struct socket_facts *ret)
{
    static const char *const files[2][2] = { { "udp", "udp6" }, { "tcp", "tcp6" } };
    pid_t tid = socket->process->living_tid;
    bool is_tcp = string_starts_with(protocol, "TCP"), is_v6 = string_ends_with(protocol, "v6");
    struct socket_table table = { &host->inet_tables, hash_word(network_namespace(tid), is_tcp) };

    index_file(&table, tid, files[is_tcp][is_v6]);
    const struct inet_socket *own = map_get(&table.index->map, socket->inode);
    if (!own)
        return;
    describe(&host->arena, protocol, own, ret);
    if (ret->connected) {
        index_file(&table, tid, files[is_tcp][!is_v6]);
        find_peer(&table, own, is_tcp, ret);
    }
}
