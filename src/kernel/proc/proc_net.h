/* Parsers for the socket and route tables in /proc/net. Each modifies its line in place. */
#pragma once

#include <netinet/in.h>

#include "base/arena.h"
#include "base/map.h"
#include "kernel/proc/procfs.h"

struct proc_endpoint {
    char address[INET6_ADDRSTRLEN];
    unsigned port;
};

struct proc_socket {
    struct proc_endpoint local;
    struct proc_endpoint remote;
    const char *state;      /* a static string, such as "listen" */
    uint64_t receive_queue; /* bytes; for a listener, connections not yet accepted */
    uint64_t send_queue;
    uint64_t inode; /* 0 if no process holds it */
    uint64_t drops; /* UDP only: PROCFS_MISSING for TCP */
};

struct proc_route {
    char destination[INET6_ADDRSTRLEN];
    unsigned prefix_length;
    char gateway[INET6_ADDRSTRLEN]; /* empty for a direct route */
    const char *interface;          /* points into the line */
    uint64_t metric;
};

/* False for the heading or a malformed line. */
bool proc_socket_parse(char *line, bool is_udp, struct proc_socket *socket);
/* False for the heading, a malformed line, and a route that is down or rejects. */
bool proc_route_parse(char *line, bool is_ipv6, struct proc_route *route);

/*
 * Adds the inode of each open socket to `owners` as a key. The entry's `number` is the lowest pid
 * that has the socket open. Skips processes whose descriptors cannot be read.
 */
void proc_socket_owners(struct procfs *files, struct map *owners);

/*
 * The caller puts the wanted inodes in `names` as keys. For TCP, UDP and Unix sockets in the
 * thread's network namespace, sets `pointer` to a text in `arena`: "TCP 10.0.0.2:80 to ...".
 */
void proc_sockets_describe(int tid, bool with_state, struct arena *arena, struct map *names);
