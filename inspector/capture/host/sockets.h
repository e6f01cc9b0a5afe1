/* What sockets.c needs of each family of sockets. */
#pragma once

#include "inspector/capture/host/live_host.h"

/* Its inode, or 0. */
uint64_t network_namespace(pid_t tid);

/* Fills in all but the timeouts. */
void read_unix_socket(struct arena *arena, const struct descriptor *socket,
                      struct socket_facts *ret);

/* `protocol` is the kernel's name for it: TCP, TCPv6, UDP or UDPv6. */
/* Fills in the addresses from our own `copy` of the descriptor. */
void read_inet_addresses(struct arena *arena, int copy, const char *protocol,
                         struct socket_facts *ret);
/* Fills in all but the timeouts. It reads the namespace's whole table, which takes milliseconds. */
void read_inet_socket(struct live_host *host, const struct descriptor *socket, const char *protocol,
                      struct socket_facts *ret);
