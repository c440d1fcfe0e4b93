/* Block devices and their partitions. */
#include "base/text.h"
#include "system/sys_tables.h"

/* /proc/diskstats counts sectors of this size, whatever the device's own sector size. */
#define SECTOR_BYTES 512

#define WAIT(title, key)                                                          \
    {                                                                             \
        title, key "_s", key "_seconds_total", NULL, 0.001, SYS_MEAN, SYS_SECONDS \
    }

static const struct sys_column disk_columns[] = {
    LABEL("device", "device", SYS_WORD),
    BYTES("read/s", "read", SECTOR_BYTES, NULL),
    EVENTS("reads/s", "reads", NULL),
    WAIT("wait-ms", "read_wait"),
    BYTES("write/s", "write", SECTOR_BYTES, NULL),
    EVENTS("writes/s", "writes", NULL),
    WAIT("wait-ms", "write_wait"),
    TIME("queue", "queue", SYS_RATE, SYS_DECIMAL, 0.001),
    TIME("busy%", "busy", SYS_RATE, SYS_FRACTION, 0.001),
};

enum {
    DISK_NAME = 2,
    DISK_WORD_COUNT = 14
};

/* For each of those counters, the index of its word in a line of /proc/diskstats. */
static const uint8_t disk_words[] = {5, 3, 6, 9, 7, 10, 13, 12};

/* These devices pass their I/O on to another device, or live in memory. */
static bool is_virtual(const char *name)
{
    static const char *const prefixes[] = {"dm-", "md", "loop", "ram", "zram"};

    return array_find(prefix, prefixes, text_starts_with(name, *prefix));
}

static void read_disks(struct sys_table *table, struct procfs *files)
{
    procfs_each_line (line, procfs_read(files, "/proc/diskstats")) {
        char *words[DISK_WORD_COUNT];

        procfs_split(line, words, COUNT_OF(words));

        const char *name = words[DISK_NAME];

        if (!*name)
            continue;
        sys_add_row(table)->is_outside_sum =
            is_virtual(name) || sysfs_exists(files->root, "/sys/class/block/%s/partition", name);
        sys_put_text(table, name);
        for (size_t i = 0; i < COUNT_OF(disk_words); i++)
            sys_put_number(table, procfs_number(words[disk_words[i]]));
    }
}

const struct sys_table_spec sys_disks = {
    .name = "disks",
    .heading = "Disks",
    SYS_COLUMNS(disk_columns),
    .read = read_disks,
    .hides_idle = true,
};
