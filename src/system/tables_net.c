/* Interfaces, protocol counters, routes and sockets. */
#include "base/io/file.h"
#include "base/text.h"
#include "kernel/proc/proc_net.h"
#include "kernel/proc/proc_task.h"
#include "system/sys_tables.h"

static const struct sys_column interface_columns[] = {
    LABEL("interface", "interface", SYS_WORD),    BYTES("recv/s", "receive", 1, NULL),
    EVENTS("packets/s", "receive_packets", NULL), EVENTS("errors/s", "receive_errors", NULL),
    EVENTS("drops/s", "receive_drops", NULL),     BYTES("send/s", "send", 1, NULL),
    EVENTS("packets/s", "send_packets", NULL),    EVENTS("errors/s", "send_errors", NULL),
    EVENTS("drops/s", "send_drops", NULL),
};

/* For each of those counters, the index of its word after the name in /proc/net/dev. */
static const uint8_t interface_words[] = {0, 1, 2, 3, 8, 9, 10, 11};

/* A bridge, bond or VLAN counts again what passes through the interfaces below it. */
static bool is_stacked(struct procfs *files, const char *name)
{
    AUTO_CLOSEDIR DIR *directory = procfs_list(files, format_short("/sys/class/net/%s", name).text);

    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        if (text_starts_with(entry->d_name, "lower_"))
            return true;
    }
    return false;
}

static void read_interfaces(struct sys_table *table, struct procfs *files)
{
    AUTO_FREE char *devices = string_copy(procfs_read(files, "/proc/net/dev") ?: "");

    procfs_each_line (line, devices) {
        const char *name = text_trim(strsep(&line, ":"));
        char *words[12];

        if (!line)
            continue;

        struct sys_row *row = sys_add_row(table);

        row->generation = procfs_number(procfs_read(files, "/sys/class/net/%s/ifindex", name));
        row->is_outside_sum = strcmp(name, "lo") == 0 || is_stacked(files, name);
        procfs_split(line, words, COUNT_OF(words));
        sys_put_text(table, name);
        for (size_t i = 0; i < COUNT_OF(interface_words); i++)
            sys_put_number(table, procfs_number(words[interface_words[i]]));
    }
}

const struct sys_table_spec sys_interfaces = {
    .name = "interfaces",
    .heading = "Interfaces",
    SYS_COLUMNS(interface_columns),
    .read = read_interfaces,
};

static const struct sys_column protocol_columns[] = {
    LABEL("protocol", "protocol", SYS_WORD),
    LABEL("counter", "event", SYS_WORD),
    EVENTS("rate/s", "events", NULL),
};

static void add_counter(struct sys_table *table, const char *protocol, size_t protocol_length,
                        const char *name, const char *value)
{
    /* These are listed with the counters, but are settings or gauges. */
    static const char *const others[] = {"Forwarding", "DefaultTTL", "RtoAlgorithm", "RtoMin",
                                         "RtoMax",     "MaxConn",    "CurrEstab"};

    if (text_is_one_of(name, others, COUNT_OF(others)))
        return;
    sys_add_row(table);
    sys_put_format(table, "%.*s", (int)protocol_length, protocol);
    sys_put_text(table, name);
    sys_put_number(table, procfs_number(value));
}

/* Lines come in pairs: "Tcp: NAME..." and then "Tcp: VALUE...". */
static void add_paired_lines(struct sys_table *table, char *text)
{
    for (char *names, *values; (names = strsep(&text, "\n")) && (values = strsep(&text, "\n"));) {
        const char *protocol = procfs_word(&names);

        procfs_word(&values);
        for (const char *name; *(name = procfs_word(&names));)
            add_counter(table, protocol, strcspn(protocol, ":"), name, procfs_word(&values));
    }
}

static void read_protocols(struct sys_table *table, struct procfs *files)
{
    add_paired_lines(table, procfs_read(files, "/proc/net/snmp"));
    add_paired_lines(table, procfs_read(files, "/proc/net/netstat"));

    /* Here a line is like "Udp6InErrors VALUE". */
    procfs_each_line (line, procfs_read(files, "/proc/net/snmp6")) {
        const char *name = procfs_word(&line);
        const char *six = strchr(name, '6');

        if (six)
            add_counter(table, name, (size_t)(six + 1 - name), six + 1, line);
    }
}

const struct sys_table_spec sys_protocols = {
    .name = "protocols",
    .heading = "Protocol counters",
    SYS_COLUMNS(protocol_columns),
    .read = read_protocols,
    .shows_totals = true,
    .hides_idle = true,
};

static const struct sys_column route_columns[] = {
    LABEL("destination", "destination", SYS_WORD),
    LABEL("gateway", "gateway", SYS_WORD),
    LABEL("interface", "interface", SYS_WORD),
    LABEL("metric", "metric", SYS_ID),
};

static void add_routes(struct sys_table *table, char *text, bool is_ipv6)
{
    procfs_each_line (line, text) {
        struct proc_route route;

        if (!proc_route_parse(line, is_ipv6, &route))
            continue;
        sys_add_row(table);
        sys_put_format(table, "%s/%u", route.destination, route.prefix_length);
        sys_put_text(table, route.gateway);
        sys_put_text(table, route.interface);
        sys_put_id(table, route.metric);
    }
}

static void read_routes(struct sys_table *table, struct procfs *files)
{
    add_routes(table, procfs_read(files, "/proc/net/route"), false);
    add_routes(table, procfs_read(files, "/proc/net/ipv6_route"), true);
}

const struct sys_table_spec sys_routes = {
    .name = "routes",
    .heading = "Routes",
    SYS_COLUMNS(route_columns),
    .read = read_routes,
};

static const struct sys_column socket_columns[] = {
    LABEL("port", "port", SYS_ID),
    LABEL("protocol", "protocol", SYS_WORD),
    LABEL("address", "address", SYS_WORD),
    LABEL("peer", "peer", SYS_WORD),
    LABEL(NULL, "inode", SYS_ID),
    INFO("state", "state", SYS_WORD),
    GAUGE("recv-q", "receive_queue", SYS_COUNT, 1, NULL),
    GAUGE("send-q", "send_queue", SYS_COUNT, 1, NULL),
    GAUGE("drops", "drops", SYS_COUNT, 1, NULL),
    INFO("pid", "pid", SYS_ID),
    INFO("process", "comm", SYS_WORD),
};

static void add_socket(struct sys_table *table, struct procfs *files, const char *protocol,
                       const struct proc_socket *socket, const struct map *owners)
{
    const struct proc_endpoint *peer = &socket->remote;
    const struct map_entry *owner = map_find(owners, socket->inode);
    struct proc_task process;

    sys_add_row(table);
    sys_put_id(table, socket->local.port);
    sys_put_text(table, protocol);
    sys_put_text(table, socket->local.address);
    if (peer->port)
        sys_put_format(table, strchr(peer->address, ':') ? "[%s]:%u" : "%s:%u", peer->address,
                       peer->port);
    else
        sys_put_text(table, NULL);
    sys_put_id(table, socket->inode);
    sys_put_text(table, socket->state);
    sys_put_number(table, socket->receive_queue);
    sys_put_number(table, socket->send_queue);
    sys_put_number(table, socket->drops);
    if (owner && proc_task_read(files, (int)owner->number, &process)) {
        sys_put_id(table, owner->number);
        sys_put_text(table, process.comm);
    }
}

static void read_sockets(struct sys_table *table, struct procfs *files)
{
    static const char *const protocols[] = {"tcp", "tcp6", "udp", "udp6"};
    AUTO_FREE_WITH(map_free) struct map owners = {0};

    proc_socket_owners(files, &owners);
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        AUTO_FCLOSE FILE *file =
            procfs_open(files, format_short("/proc/net/%s", protocols[i]).text);
        struct proc_socket socket;
        char line[256];

        while (file && fgets(line, sizeof(line), file)) {
            if (proc_socket_parse(line, text_starts_with(protocols[i], "udp"), &socket))
                add_socket(table, files, protocols[i], &socket, &owners);
        }
    }
    sys_table_sort(table, 0);
}

const struct sys_table_spec sys_sockets = {
    .name = "sockets",
    .heading = "Sockets",
    SYS_COLUMNS(socket_columns),
    .read = read_sockets,
};
