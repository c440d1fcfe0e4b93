#include "kernel/proc/proc_net.h"

#include <arpa/inet.h>
#include <net/route.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/text.h"

enum {
    WORD_DIGITS = 8,
    IPV6_DIGITS = 32
};

/* The kernel prints an address as 32-bit words: in memory order, or in network order for routes. */
static bool decode_address(const char *hex, bool in_network_order, char *text)
{
    size_t digits = strspn(hex, "0123456789ABCDEFabcdef");
    uint32_t words[IPV6_DIGITS / WORD_DIGITS];

    if (digits != WORD_DIGITS && digits != IPV6_DIGITS)
        return false;
    for (size_t i = 0; i < digits / WORD_DIGITS; i++) {
        char word[WORD_DIGITS + 1] = {0};

        memcpy(word, hex + i * WORD_DIGITS, WORD_DIGITS);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
        if (in_network_order)
            words[i] = htonl(words[i]);
    }
    return inet_ntop(digits == WORD_DIGITS ? AF_INET : AF_INET6, words, text, INET6_ADDRSTRLEN);
}

static uint64_t hex_after_colon(const char *word)
{
    const char *colon = strchr(word, ':');

    return colon ? strtoull(colon + 1, NULL, 16) : 0;
}

static bool decode_endpoint(const char *word, struct proc_endpoint *endpoint)
{
    endpoint->port = (uint16_t)hex_after_colon(word);
    return decode_address(word, false, endpoint->address);
}

static const char *state_name(unsigned long state, bool is_udp)
{
    static const char *const names[] = {
        "unknown",   "established", "syn-sent",   "syn-recv", "fin-wait-1", "fin-wait-2",
        "time-wait", "closed",      "close-wait", "last-ack", "listen",     "closing",
    };

    if (is_udp && state == TCP_CLOSE)
        return "unconnected";
    return names[state < COUNT_OF(names) ? state : 0];
}

bool proc_socket_parse(char *line, bool is_udp, struct proc_socket *socket)
{
    enum {
        LOCAL = 1,
        REMOTE,
        STATE,
        QUEUES,
        INODE = 9,
        DROPS = 12
    };
    char *words[DROPS + 1];

    procfs_split(line, words, COUNT_OF(words));
    socket->state = state_name(strtoul(words[STATE], NULL, 16), is_udp);
    socket->send_queue = strtoull(words[QUEUES], NULL, 16);
    socket->receive_queue = hex_after_colon(words[QUEUES]);
    socket->inode = procfs_number(words[INODE]);
    socket->drops = is_udp ? procfs_number(words[DROPS]) : PROCFS_MISSING;
    return decode_endpoint(words[LOCAL], &socket->local) &&
           decode_endpoint(words[REMOTE], &socket->remote);
}

bool proc_route_parse(char *line, bool is_ipv6, struct proc_route *route)
{
    static const struct route_layout {
        uint8_t interface, destination, prefix, gateway, flags, metric, metric_base;
    } ipv4 = {0, 1, 7, 2, 3, 6, 10}, ipv6 = {9, 0, 1, 4, 8, 5, 16};
    const struct route_layout *layout = is_ipv6 ? &ipv6 : &ipv4;
    char *words[10];

    procfs_split(line, words, COUNT_OF(words));

    unsigned long flags = strtoul(words[layout->flags], NULL, 16);
    unsigned prefix = (unsigned)strtoul(words[layout->prefix], NULL, 16);

    *route = (struct proc_route){
        .prefix_length = is_ipv6 ? prefix : (unsigned)__builtin_popcount(prefix),
        .interface = words[layout->interface],
        .metric = strtoull(words[layout->metric], NULL, layout->metric_base),
    };
    if (flags & RTF_GATEWAY)
        decode_address(words[layout->gateway], is_ipv6, route->gateway);
    return (flags & (RTF_UP | RTF_REJECT)) == RTF_UP &&
           decode_address(words[layout->destination], is_ipv6, route->destination);
}

static void add_sockets_of(struct procfs *files, int pid, struct map *owners)
{
    static const char prefix[] = "socket:[";
    AUTO_CLOSEDIR DIR *descriptors = procfs_list(files, format_short("/proc/%d/fd", pid).text);

    for (struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        char link[40] = {0};

        if (readlinkat(dirfd(descriptors), entry->d_name, link, sizeof(link) - 1) < 0 ||
            !text_starts_with(link, prefix))
            continue;

        struct map_entry *owner = map_put(owners, procfs_number(link + strlen(prefix)));

        if (!owner->number || (uint64_t)pid < owner->number)
            owner->number = (uint64_t)pid;
    }
}

void proc_socket_owners(struct procfs *files, struct map *owners)
{
    AUTO_CLOSEDIR DIR *processes = procfs_list(files, "/proc");

    for (int pid; (pid = procfs_next_numbered(processes, "")) >= 0;)
        add_sockets_of(files, pid, owners);
}

static void put_endpoint(struct buffer *text, const char *before, const struct proc_endpoint *end)
{
    buffer_print(text, strchr(end->address, ':') ? "%s[%s]:%u" : "%s%s:%u", before, end->address,
                 end->port);
}

/* Returns the socket's inode. */
static uint64_t describe_socket(const char *table, char *line, bool with_state, struct buffer *text)
{
    struct proc_socket socket;
    char *words[8];

    if (strcmp(table, "unix") == 0) {
        procfs_split(text_trim(line), words, COUNT_OF(words));
        buffer_print(text, "Unix socket%s%s", *words[7] ? " " : "", words[7]);
        return procfs_number(words[6]);
    }
    if (!proc_socket_parse(line, *table == 'u', &socket))
        return 0;
    put_endpoint(text, *table == 'u' ? "UDP " : "TCP ", &socket.local);
    if (socket.remote.port)
        put_endpoint(text, " to ", &socket.remote);
    if (with_state && strcmp(socket.state, "established") != 0 && *table == 't')
        buffer_print(text, " (%s)", socket.state);
    return socket.inode;
}

void proc_sockets_describe(int tid, bool with_state, struct arena *arena, struct map *names)
{
    static const char tables[][5] = {"tcp", "tcp6", "udp", "udp6", "unix"};
    AUTO_FREE struct buffer text = {0};
    char line[256];

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        AUTO_FCLOSE FILE *file = fopen(format_short("/proc/%d/net/%s", tid, tables[i]).text, "re");

        for (; file && fgets(line, sizeof(line), file); text.size = 0) {
            struct map_entry *own =
                map_find(names, describe_socket(tables[i], line, with_state, &text));

            if (own)
                own->pointer = arena_string(arena, buffer_text(&text));
        }
    }
}
